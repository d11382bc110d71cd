"""Keeps the bytecode of collections' Python, which Ansible compiles again at every import.

The code itself still runs in each task that imports it, so its warnings stay where they were.
"""

from __future__ import annotations

import hashlib
import marshal
import sys
import warnings
from typing import Any

from . import core
from .store import BYTECODE, Store, key_of

_MIN_SIZE = 1024  # smaller files compile as fast as they would load


def install(store: Store) -> None:
    def compile_once(source: Any, filename: Any, *arguments: Any, **options: Any) -> Any:
        if not isinstance(source, bytes) or len(source) < _MIN_SIZE:
            return compile(source, filename, *arguments, **options)
        digest = hashlib.sha256(source).hexdigest()
        key = key_of(sys.version, tuple(sys.flags), filename, digest, arguments, options)
        kept = store.read(BYTECODE, key)
        if kept is not None:
            return marshal.loads(kept)
        try:
            with warnings.catch_warnings(record=True) as raised:
                warnings.simplefilter("always")
                code = compile(source, filename, *arguments, **options)
        except (SyntaxError, ValueError):
            code = None
        if raised or code is None:  # again, aloud
            return compile(source, filename, *arguments, **options)
        store.write(BYTECODE, key, marshal.dumps(code))
        return code

    core.replace_collection_compiler(compile_once)
