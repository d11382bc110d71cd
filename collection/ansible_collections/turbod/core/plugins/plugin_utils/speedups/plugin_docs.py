"""Parses a lookup's documentation, which defines its options, once and not in every task.

The key is the text itself, so an edited plugin is parsed anew.
"""

from __future__ import annotations

import pickle
from typing import Any, Callable

from ..core import parsers, process
from .unit import Services, Speedup

_MAX_TEXTS = 128


class PluginDocs(Speedup):
    name = "plugin_docs"
    needs = (parsers.DOCUMENTATION,)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._parsed: dict[tuple[str, str], Any] = {}
        self._in_task = False
        parsers.wrap_documentation_parser(self._parse)

    def task_forked(self) -> None:
        self._in_task = True

    def _parse(self, key: tuple[str, str], parse: Callable[[], Any]) -> Any:
        if not self._in_task:
            return parse()
        if key in self._parsed:
            return self._parsed.pop(key)  # Ansible changes it, but only this fork's copy
        with process.noting_warnings() as warned:
            parsed = parse()
        if not warned:
            self.tell(pickle.dumps((key, parsed)))
        return parsed

    def hear(self, *message: Any) -> None:
        if len(self._parsed) < _MAX_TEXTS and not self.services.finishing:
            self._parsed.setdefault(*pickle.loads(*message))
