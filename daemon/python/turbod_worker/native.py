"""System calls that the os module lacks or that not every build of Python has."""

from __future__ import annotations

import os
import tempfile
from typing import Any

_PR_SET_CHILD_SUBREAPER = 36

try:
    import ctypes

    _libc: Any = ctypes.CDLL(None)
    _fflush, _prctl, _madvise = _libc.fflush, _libc.prctl, _libc.madvise
    _madvise.argtypes = ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int
except (ImportError, OSError, AttributeError):
    _libc = None


def flush_c_streams() -> None:
    if _libc is not None:
        _fflush(None)


def advise(address: int, length: int, advice: int) -> None:
    if _libc is not None:
        _madvise(address, length, advice)


def adopt_orphans() -> None:
    """Make has_children see every descendant, even one whose parent has exited."""
    if _libc is not None:
        _prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)


def has_children() -> bool:
    """Report whether a child exists, dead or alive, without reaping it."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def memory_file() -> int:
    """Return the descriptor of a file with no name."""
    try:
        return os.memfd_create("output")
    except (AttributeError, OSError):
        with tempfile.TemporaryFile() as file:
            return os.dup(file.fileno())
