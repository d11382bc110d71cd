"""Loads a compiled extension afresh in a process that has it already.

The dynamic loader runs a file's code only once, so it is given a copy.
"""

from __future__ import annotations

import _imp
import copy
from typing import Any

from .. import native
from ..shared.recorder import hooks

_wanted: set[str] = set()
_copies = 0
_patches = hooks.Patches()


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
    with open(spec.origin, "rb") as original, open(native.memory_file(), "wb") as file:
        file.write(original.read())
        file.flush()
        _copies += 1
        # The loader also knows a file by its path, and a descriptor's number comes round again.
        twin = copy.copy(spec)
        twin.origin = f"/proc/self/fd/{'./' * _copies}{file.fileno()}"
        try:
            module = real(twin, *rest)
        except ImportError:  # a policy forbids code in memory files
            return real(spec, *rest)
    module.__file__ = spec.origin
    return module
