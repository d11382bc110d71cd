"""Loads a compiled extension afresh in a process that has it already.

The dynamic loader runs a file's code only once, so it is given a copy.
"""

from __future__ import annotations

import _imp
import copy
from typing import Any

from . import extensions, memory_file
from .recorder import hooks

# Of the standard library, only these call getenv as they load. So does _hashlib, but Ansible
# has set OpenSSL up before any module's or plugin's code runs.
_OF_SYSTEM_LIBRARIES = ("_sqlite3", "readline")

_wanted: set[str] = set()
_copies = 0
_patches = hooks.Patches()


def obstacle(name: str, path: str) -> str:
    """Say why a copy of an extension would not start as it does in a new process; empty if it would."""
    if name in _OF_SYSTEM_LIBRARIES:
        return f"loads {name}, whose system library reads variables"
    if not extensions.reads_variables(name):
        return ""
    with open(path, "rb") as original:
        if b"\0libcrypto.so" in original.read():
            return f"loads {name}, which configures the system's OpenSSL"
    return "" if copies_may_run() else f"loads {name}, and a policy forbids running a copy of it"


def copies_may_run() -> bool:
    import mmap  # only now, since every base imports this file

    try:
        with open(memory_file.create(), "w+b") as file:
            file.truncate(1)
            mmap.mmap(file.fileno(), 1, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC).close()
    except OSError:
        return False
    return True


def arrange(name: str) -> None:
    """Have the next import of an extension load a copy."""
    if not _wanted:
        real = _imp.create_dynamic
        _patches.set(_imp, "create_dynamic", lambda spec, *rest: _create(real, spec, *rest))
    _wanted.add(name)


def _create(real: Any, spec: Any, *rest: Any) -> Any:
    global _copies
    if spec.name not in _wanted:
        return real(spec, *rest)
    _wanted.remove(spec.name)
    if not _wanted:
        _patches.undo()
    with open(spec.origin, "rb") as original, open(memory_file.create(), "wb") as file:
        file.write(original.read())
        file.flush()
        _copies += 1
        # The loader also knows a file by its path, and a descriptor's number comes round again.
        twin = copy.copy(spec)
        twin.origin = f"/proc/self/fd/{'./' * _copies}{file.fileno()}"
        module = real(twin, *rest)
    module.__file__ = spec.origin
    return module
