"""Keeps a plugin's parsed documentation, which defines its options, from run to run.

The key is the text itself, so an edited plugin is parsed anew.
"""

from __future__ import annotations

import pickle
import sys
from typing import Any, Callable

import ansible.constants as C
from ansible.release import __version__

from ..core import parsers, process
from ..store import BYTECODE, key_of
from .unit import Services, Speedup


class PluginDocs(Speedup):
    name = "plugin_docs"
    needs = (parsers.DOCUMENTATION,)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        parsers.wrap_documentation_parser(self._parse)

    def _parse(self, text: tuple[str, str], parse: Callable[[], Any]) -> Any:
        key = key_of(self.name, sys.version, __version__, C.DUPLICATE_YAML_DICT_KEY, text)
        kept = self.services.store.read(BYTECODE, key)
        if kept is not None:
            return pickle.loads(kept)
        with process.noting_warnings() as warned:
            parsed = parse()
        if not warned:
            self.services.store.write(BYTECODE, key, pickle.dumps(parsed))
        return parsed
