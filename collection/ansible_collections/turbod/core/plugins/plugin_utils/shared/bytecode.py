"""Compiles a module's source once. Its key is the content, so the hook and workers share entries."""

from __future__ import annotations

import _imp
import contextlib
import hashlib
import importlib.util
import marshal
import sys
import warnings
from types import CodeType
from typing import Any, Callable

from .entries import key_of

_PYTHON = importlib.util.MAGIC_NUMBER, sys.hexversion, sys.flags.optimize


def compiled(
    source: bytes,
    filename: str,
    read: Callable[[str], bytes | None],
    write: Callable[[str, bytes], None],
) -> CodeType:
    """Return what compile() would. read and write reach the cache, by key."""
    key = key_of(_PYTHON, hashlib.sha256(source).hexdigest())
    kept = read(key)
    if kept is not None:
        code: CodeType = marshal.loads(kept)
        # As importlib does for a moved .pyc.
        _imp._fix_co_filename(code, filename)  # type: ignore[attr-defined]
        return code
    code = if_silent(source, filename, "exec", dont_inherit=True)
    if code is None:  # every task must show its warnings, so compile again, aloud, and keep nothing
        return compile(source, filename, "exec", dont_inherit=True)
    write(key, marshal.dumps(code))
    return code


def if_silent(*arguments: Any, **options: Any) -> Any:
    """Return what compile() does, or None if it would fail or warn."""
    with contextlib.suppress(SyntaxError, ValueError):
        with warnings.catch_warnings(record=True) as raised:
            warnings.simplefilter("always")  # another task may show what this one ignores
            result = compile(*arguments, **options)
        return None if raised else result
