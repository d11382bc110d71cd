"""System calls that the os module lacks or that not every build of Python has."""

from __future__ import annotations

import itertools
import os
from typing import Any, Callable, Iterable

_PR_SET_CHILD_SUBREAPER = 36

try:
    import ctypes

    _libc: Any = ctypes.CDLL(None)
    _fflush, _prctl, _madvise = _libc.fflush, _libc.prctl, _libc.madvise
    _madvise.argtypes = ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int
    _clearenv, _strdup = _libc.clearenv, _libc.strdup
    _strdup.argtypes, _strdup.restype = (ctypes.c_void_p,), ctypes.c_void_p
    _environ: Any = ctypes.POINTER(ctypes.c_void_p).in_dll(_libc, "environ")
except (ImportError, OSError, AttributeError, ValueError):
    _libc = None


def flush_c_streams() -> None:
    if _libc is not None:
        _fflush(None)


def release_free_memory() -> None:
    """glibc keeps what the compiler has used. musl gives it back by itself."""
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)


def advise(addresses: Iterable[int], lengths: Iterable[int], advice: Iterable[int]) -> None:
    if _libc is not None:
        sum(map(_madvise, addresses, lengths, advice))


def environment() -> dict[bytes, bytes]:
    """Return the environment that a child would get. os.putenv and C code change only this one."""
    found: dict[bytes, bytes] = {}
    for address in _entries():
        name, _, value = ctypes.string_at(address).partition(b"=")
        found.setdefault(name, value)
    return found


def clear_environment() -> bool:
    return _libc is not None and _clearenv() == 0


def blank_first_environment(keep: Callable[[str], bool]) -> bool:
    """Wipe variables from where /proc/self/environ finds them, which forks inherit. They stay set."""
    for index, address in enumerate(_entries()):
        entry = ctypes.string_at(address)
        if not keep(os.fsdecode(entry.partition(b"=")[0])):
            _environ[index] = _strdup(address)
            ctypes.memset(address, 0, len(entry))
    return _libc is not None


def _entries() -> list[int]:
    return list(itertools.takewhile(bool, _environ)) if _libc is not None and _environ else []


def adopt_orphans() -> None:
    """Become the parent of every descendant whose own has exited."""
    if _libc is not None:
        _prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)
