"""Decides which libraries the controller imports once, so that its tasks need not each do so.

Nothing is guessed from a plugin's source. Each task's fork reports what it had to import, and a
probe judges that beside the play. When a second task has paid for the same libraries, the
controller imports them. A later run does so just before the first of those tasks.
"""

from __future__ import annotations

import functools
import os
import sys
import zlib
from dataclasses import dataclass
from typing import Any, Callable

from ..background import Background
from ..store import LIBRARIES, Store, key_of
from . import hidden, probe
from .botocore_data import BotocoreData

_MAX_GROUPS = 32  # in one run


@dataclass
class _Group:
    """The modules that one task imported, in order."""

    names: list[str]
    first_task: str
    expected: bool = False  # from the last run
    uses: int = 0
    probed: bool = False
    settled: bool = False


def _packages() -> set[str]:
    """A probe does not judge these, since they are imported already."""
    files = {
        name: getattr(module, "__dict__", {}).get("__file__")
        for name, module in list(sys.modules.items())
        if "." not in name
    }
    return {
        name
        for name, path in files.items()
        if isinstance(path, str) and not probe.is_standard(path)
    }


def _variables_check(names: list[str]) -> int:
    """Enough to notice a change, and too little to give a value away."""
    read = sorted(os.environ) if probe.EVERY_VARIABLE in names else names
    return zlib.crc32(ascii([os.environ.get(name) for name in read]).encode()) & 0xFFFF


class Preloader:
    def __init__(
        self, store: Store, background: Background, refuse: Callable[[str, str], None]
    ) -> None:
        self._store, self._background, self._refuse = store, background, refuse
        self.libraries = hidden.Libraries()
        self.botocore: BotocoreData | None = None
        self._groups: dict[str, _Group] = {}

    def report(self, count: int) -> tuple[list[str], list[str]]:
        """In a task's fork, which began with count modules: those that it had to import, and the
        groups that it took from the controller."""
        imported, taken = [], set()
        for name, module in list(sys.modules.items())[count:]:
            spec = getattr(module, "__dict__", {}).get("__spec__")
            if self.libraries.holds(name):
                taken.add(name)
            elif spec and spec.name == name and not probe.is_ansible(name):
                imported.append("".join(name))
        return imported, [
            key for key, group in self._groups.items() if taken.intersection(group.names)
        ]

    def expect(self, task: str, names: list[str]) -> None:
        """The last run found these worth importing, from this task on."""
        self._groups.setdefault(key_of(sorted(names)), _Group(names, task, expected=True))

    def used(self, task: str, imported: list[str], taken: list[str]) -> None:
        if imported and len(self._groups) < _MAX_GROUPS:
            self._groups.setdefault(key_of(sorted(imported)), _Group(imported, task))
        for key in self._groups.keys() & {key_of(sorted(imported)), *taken}:
            self._groups[key].uses += 1

    def worth_keeping(self) -> list[Any]:
        """The standard library is never hidden, so no task reports its use once it is imported."""
        return [
            [group.first_task, group.names]
            for group in self._groups.values()
            if group.uses > 1 or (group.settled and not any(map(self.libraries.holds, group.names)))
        ]

    def before_task(self, task: str) -> None:
        for key, group in self._groups.items():
            due = group.uses > 1 or (
                group.expected and (group.uses > 0 or group.first_task == task)
            )
            if group.settled or not (due or (group.uses and not group.probed)):
                continue
            entry = key_of(probe.EDITION, sys.version, sys.path, os.getcwd(), key)
            verdict, inputs = self._verdict(entry)
            if inputs is None and not group.probed:
                self._background.start(functools.partial(self._probe, entry, group.names), keep=[])
            group.probed = True
            if inputs is not None and due:
                group.settled = True
                for package, why in verdict["refused"].items():
                    self._refuse(package, why)
                self.libraries.load(verdict["names"], inputs)
                if self.botocore is None and self.libraries.holds("botocore.handlers"):
                    self.botocore = BotocoreData(self.libraries.module)

    def _verdict(self, entry: str) -> tuple[Any, hidden.Inputs | None]:
        verdict = self._store.read_json(LIBRARIES, entry)
        if verdict is None or not _packages().issuperset(verdict["beside"]):
            return None, None
        inputs = hidden.Inputs(verdict["paths"])
        same = [inputs.stamp, _variables_check(verdict["variables"])] == verdict["inputs"]
        return verdict, inputs if same else None

    def _probe(self, entry: str, names: list[str]) -> None:
        os.nice(10)  # nobody waits for it
        verdict = probe.judge(names)
        inputs = hidden.Inputs(verdict["paths"])
        verdict["inputs"] = [inputs.stamp, _variables_check(verdict["variables"])]
        verdict["beside"] = sorted(_packages())
        self._store.write_json(LIBRARIES, entry, verdict)
