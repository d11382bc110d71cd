"""Compiles payload files, once per daemon: most of them are in every payload.

A call from the hook may name a directory of the user's cache, and then it is once for all daemons.
Its entries have the form that plugin_utils/coldstart/store.py gives all others, and that trims them.
"""

from __future__ import annotations

import _imp
import contextlib
import hashlib
import importlib.util
import marshal
import os
import stat
import sys
import time
import warnings
from types import CodeType
from typing import Any

from .. import events

_FLAVOUR = f"{importlib.util.MAGIC_NUMBER.hex()}.{sys.hexversion:x}.{sys.flags.optimize}".encode()
_CHECKSUM_SIZE = hashlib.sha256().digest_size
_DAY = 24 * 3600

_kept_dir = ""


def keep_as_told(fields: dict[str, Any]) -> None:
    global _kept_dir
    _kept_dir = os.fsdecode(bytes.fromhex(fields.get("compiled", "")))


def compiled(source: bytes, filename: str, own_dir: str) -> CodeType:
    key = hashlib.sha256(_FLAVOUR + b"\0" + source).hexdigest()[:40]
    directories = [_kept_dir, own_dir] if _kept_dir else [own_dir]
    code: CodeType
    for directory in directories:
        with contextlib.suppress(OSError, EOFError, ValueError):
            code = marshal.loads(_read(directory, key))
            # As importlib does for a moved .pyc.
            _imp._fix_co_filename(code, filename)  # type: ignore[attr-defined]
            return code

    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")  # another call may show what this one ignores
        code = compile(source, filename, "exec", dont_inherit=True)
    if raised:  # every call must show them, so compile again, aloud, and keep nothing
        return compile(source, filename, "exec", dont_inherit=True)
    for directory in directories:
        try:
            _write(directory, key, marshal.dumps(code))
            return code
        except OSError as error:
            why = error.strerror
    events.degraded("no_bytecode_cache", f"payloads are compiled each time: {why}")
    return code


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def _read(directory: str, key: str) -> bytes:
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with open(os.open(f"{directory}/{key}", flags), "rb", 0) as file:
        info = os.fstat(file.fileno())
        if not stat.S_ISREG(info.st_mode) or info.st_uid != os.geteuid() or info.st_mode & 0o022:
            raise ValueError("not ours")
        checksum, content = file.read(_CHECKSUM_SIZE), file.read()
        if checksum != _checksum(key, content):
            raise ValueError("damaged")
        if time.time() - info.st_mtime > _DAY:
            with contextlib.suppress(OSError):
                os.utime(file.fileno())  # trimming takes this for the last use
    return content


def _write(directory: str, key: str, content: bytes) -> None:
    partial = f"{directory}/{key}.{os.urandom(4).hex()}"
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(_checksum(key, content) + content)
        os.rename(partial, f"{directory}/{key}")
    except OSError:
        with contextlib.suppress(OSError):
            os.unlink(partial)
        raise
