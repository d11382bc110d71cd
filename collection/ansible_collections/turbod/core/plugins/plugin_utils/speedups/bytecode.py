"""Keeps collections' Python and runtime.yml in the form that Ansible makes again at every import.

The code itself still runs in each task that imports it, so its warnings stay where they were.
Local workers are lent the same directory of the cache, for modules.
"""

from __future__ import annotations

import functools
import time
from typing import Any

from .. import metadata
from ..core import parsers
from ..core.metadata import METADATA
from ..shared import bytecode
from ..store import BYTECODE, Store
from .unit import LocalCall, Services, Speedup

_MIN_SIZE = 1024  # smaller files compile as fast as they would load
_AS_A_MODULE = {"mode": "exec", "flags": 0, "dont_inherit": True}


class KeptBytecode(Speedup):
    name = "bytecode"
    needs = (parsers.COLLECTIONS, METADATA)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._lent, self._began = services.store.lend(BYTECODE), time.time()
        _install(services.store)

    def call_starts(self, call: LocalCall, told: dict[str, str]) -> None:
        told["TURBO_RUN_COMPILED"] = self._lent

    def finish(self) -> None:
        self.services.store.trim_lent(BYTECODE, self._began)


def _install(store: Store) -> None:
    read, write = functools.partial(store.read, BYTECODE), functools.partial(store.write, BYTECODE)

    def compile_once(source: Any, filename: Any, *arguments: Any, **options: Any) -> Any:
        usual = not arguments and options == _AS_A_MODULE and isinstance(filename, str)
        if usual and isinstance(source, bytes) and len(source) >= _MIN_SIZE:
            return bytecode.compiled(source, filename, read, write)
        return compile(source, filename, *arguments, **options)

    parsers.set_compiler(compile_once)
    metadata.keep(store)
