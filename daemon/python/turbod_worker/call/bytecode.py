"""Compiles payload files, once per daemon: most of them are in every payload.

A call from the hook may name a directory of the user's cache, and then it is once for all daemons.
The hook trims that directory.
"""

from __future__ import annotations

import os
from types import CodeType
from typing import Any

from .. import events
from ..shared import bytecode, entries

_kept_dir = ""


def keep_as_told(fields: dict[str, Any]) -> None:
    global _kept_dir
    _kept_dir = os.fsdecode(bytes.fromhex(fields.get("compiled", "")))


def compiled(source: bytes, filename: str, own_dir: str) -> CodeType:
    directories = [_kept_dir, own_dir] if _kept_dir else [own_dir]

    def read(key: str) -> bytes | None:
        return next(filter(None, (entries.read(each, key) for each in directories)), None)

    def write(key: str, content: bytes) -> None:
        for directory in directories:
            try:
                return entries.write(directory, key, content)
            except OSError as error:
                why = error.strerror
        events.degraded("no_bytecode_cache", f"payloads are compiled each time: {why}")

    return bytecode.compiled(source, filename, read, write)
