"""Parses a lookup's documentation, which defines its options, once and not in every task.

The key is the text itself, so an edited plugin is parsed anew.
"""

from __future__ import annotations

import pickle
from typing import Any, Callable

from . import core

_MAX_TEXTS = 128


class PluginDocs:
    def __init__(self) -> None:
        self._parsed: dict[tuple[str, str], Any] = {}
        self.in_task = False
        self.learnt: list[bytes] = []  # in a task's fork, for the controller
        core.wrap_documentation_parser(self._parse)

    def _parse(self, key: tuple[str, str], parse: Callable[[], Any]) -> Any:
        if not self.in_task:
            return parse()
        if key in self._parsed:
            return self._parsed.pop(key)  # Ansible changes it, but only this fork's copy
        with core.noting_warnings() as warned:
            parsed = parse()
        if not warned:
            self.learnt.append(pickle.dumps((key, parsed)))
        return parsed

    def learn(self, pickled: bytes) -> None:
        if len(self._parsed) < _MAX_TEXTS:
            self._parsed.setdefault(*pickle.loads(pickled))
