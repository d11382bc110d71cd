"""Compiles payload files, once per daemon: most of them are in every payload."""

from __future__ import annotations

import _imp
import hashlib
import importlib.util
import marshal
import os
import sys
import warnings
from types import CodeType

from . import events

_FLAVOUR = f"{importlib.util.MAGIC_NUMBER.hex()}.{sys.hexversion:x}.{sys.flags.optimize}"


def compiled(source: bytes, filename: str, cache_dir: str) -> CodeType:
    path = os.path.join(cache_dir, f"{hashlib.sha256(source).hexdigest()}.{_FLAVOUR}")
    code: CodeType
    try:
        with open(path, "rb") as cached:
            code = marshal.loads(cached.read())
        # As importlib does for a moved .pyc.
        _imp._fix_co_filename(code, filename)  # type: ignore[attr-defined]
        return code
    except (OSError, EOFError, ValueError):
        pass

    with warnings.catch_warnings(record=True) as raised:
        code = compile(source, filename, "exec", dont_inherit=True)
    if raised:  # every call must show them, so compile again, aloud, and keep nothing
        return compile(source, filename, "exec", dont_inherit=True)
    try:
        partial = f"{path}.{os.getpid()}"
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as cached:
            cached.write(marshal.dumps(code))
        os.rename(partial, path)
    except OSError as error:
        events.degraded("no_bytecode_cache", f"payloads are compiled each time: {error.strerror}")
    return code
