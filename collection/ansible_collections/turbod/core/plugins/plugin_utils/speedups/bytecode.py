"""Keeps collections' Python and runtime.yml in the form that Ansible makes again at every import.

The code itself still runs in each task that imports it, so its warnings stay where they were.
Local workers are lent a directory of the cache, to do the same for modules.
"""

from __future__ import annotations

import contextlib
import hashlib
import marshal
import sys
import time
import warnings
from typing import Any, Callable

from ansible.release import __version__

from ..core import parsers
from .store import BYTECODE, COMPILED, Store, key_of
from .unit import LocalCall, Services, Speedup

_MIN_SIZE = 1024  # smaller files compile as fast as they would load


class KeptBytecode(Speedup):
    name = "bytecode"
    needs = (parsers.COLLECTIONS,)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._lent, self._began = services.store.lend(COMPILED), time.time()
        _install(services.store)

    def call_starts(self, call: LocalCall, told: dict[str, str]) -> None:
        told["TURBO_RUN_COMPILED"] = self._lent

    def finish(self) -> None:
        self.services.store.trim_lent(COMPILED, self._began)


def _install(store: Store) -> None:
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

    def parse_once(text: Any, parse: Callable[[], Any]) -> Any:
        if not isinstance(text, bytes) or len(text) < _MIN_SIZE:
            return parse()
        key = key_of(sys.version, __version__, hashlib.sha256(text).hexdigest())
        kept = store.read(BYTECODE, key)
        if kept is not None:
            return marshal.loads(kept)
        metadata = parse()
        with contextlib.suppress(ValueError):  # older releases parse dates, which marshal lacks
            store.write(BYTECODE, key, marshal.dumps(metadata))
        return metadata

    parsers.wrap_collection_loader(compile_once, parse_once)
