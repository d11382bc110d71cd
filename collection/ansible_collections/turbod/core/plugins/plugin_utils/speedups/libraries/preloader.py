"""Decides which libraries the controller imports once, so that its tasks need not each do so.

Nothing is guessed from a plugin's source. Each task's fork reports what it had to import, and a
trial judges that beside the play. When a second task has paid for the same libraries, the
controller imports them. A later run does so just before the first of those tasks.
"""

from __future__ import annotations

import functools
import itertools
import marshal
import os
import sys
from dataclasses import dataclass
from typing import Any, Callable

from ...shared.entries import key_of
from ..background import Background
from ..store import LIBRARIES, Store
from . import handover
from .botocore_data import BotocoreData

_MAX_GROUPS = 32  # in one run


@dataclass
class _Group:
    """The modules that one task imported, in order."""

    names: list[str]
    first_task: str
    expected: bool = False  # from the last run
    uses: int = 0
    tried: bool = False
    settled: bool = False


class Preloader:
    def __init__(
        self, store: Store, background: Background, refuse: Callable[[str, str], None]
    ) -> None:
        self._store, self._background, self._refuse = store, background, refuse
        self.libraries = handover.Handover()
        self.botocore: BotocoreData | None = None
        self._groups: dict[str, _Group] = {}

    def report(self, count: int) -> tuple[list[str], list[str]]:
        """In a task's fork, which began with count modules: those that it had to import, and the
        groups that it took from the controller."""
        imported, taken = [], set()
        # From the end, since a look at an inherited module would copy its page.
        latest = itertools.islice(reversed(sys.modules.items()), max(0, len(sys.modules) - count))
        for name, module in reversed(list(latest)):
            spec = getattr(module, "__dict__", {}).get("__spec__")
            if self.libraries.holds(name):
                taken.add(name)
            elif spec and spec.name == name and not handover.is_ansible(name):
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
        """The standard library is never set aside, so no task reports its use once it is imported."""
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
            if group.settled or not (due or (group.uses and not group.tried)):
                continue
            from . import trial  # with the recorder, which a run that needs no library is spared

            entry = key_of(trial.EDITION, sys.version, sys.path, os.getcwd(), key)
            kept = self._store.read(LIBRARIES, entry)
            verdict = trial.Verdict(*marshal.loads(kept)) if kept else None
            if verdict and not verdict.applies():
                verdict = None
            if not verdict and not group.tried:
                work = functools.partial(self._keep_verdict, entry, trial.judge, group.names)
                self._background.start(work, keep=[])
            group.tried = True
            if verdict and due:
                group.settled = True
                for package, why in verdict.refused.items():
                    self._refuse(package, why)
                self.libraries.load(verdict.names, handover.Inputs(verdict.reads_hold))
                if self.botocore is None and self.libraries.holds("botocore.handlers"):
                    self.botocore = BotocoreData(self.libraries.module)

    def _keep_verdict(
        self, entry: str, judge: Callable[[list[str]], Any], names: list[str]
    ) -> None:
        os.nice(10)  # nobody waits for it
        self._store.write(LIBRARIES, entry, marshal.dumps(tuple(judge(names))))
