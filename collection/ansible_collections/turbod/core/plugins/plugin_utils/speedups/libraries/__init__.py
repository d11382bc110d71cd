"""Imports the libraries of lookups, filters and actions once, in the controller, where that is exact.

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

from ...client import helper
from ...store import LIBRARIES, key_of
from ..unit import Services, Speedup
from . import handover
from .botocore_data import BotocoreData

_MAX_GROUPS = 32  # in one run
_IMPORTED, _ASKED_BOTOCORE = range(2)  # the first item of a message


@dataclass
class _Group:
    """The modules that one task imported, in order."""

    names: list[str]
    first_task: str
    expected: bool = False  # from the last run
    uses: int = 0
    tried: bool = False
    settled: bool = False


class Libraries(Speedup):
    name = "libraries"
    # A trial reads /proc. And on macOS, a system framework that is loaded here can crash later forks.
    needs_linux = True

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._libraries = handover.Handover()
        self._botocore: BotocoreData | None = None
        self._groups: dict[str, _Group] = {}
        self._task = ""
        self._modules_at_fork = 0
        for task, names in self.recall() or ():
            self._groups.setdefault(key_of(sorted(names)), _Group(names, task, expected=True))

    def task_starts(self, task: Any) -> None:
        self._task = key_of("".join(task.get_path()))
        for key, group in self._groups.items():
            due = group.uses > 1 or (
                group.expected and (group.uses > 0 or group.first_task == self._task)
            )
            if not group.settled and (due or (group.uses and not group.tried)):
                self._advance(key, group, due)

    def _advance(self, key: str, group: _Group, due: bool) -> None:
        """Starts a group's trial, or imports it if it has a verdict and is due."""
        from . import trial  # with the recorder, which a run that needs no library is spared

        entry = key_of(trial.conditions(), key)
        kept = self.services.store.read(LIBRARIES, entry)
        verdict = trial.Verdict(*marshal.loads(kept)) if kept else None
        if verdict and not verdict.applies():
            verdict = None
        if not verdict and not group.tried:
            work = functools.partial(self._keep_verdict, entry, trial.judge, group.names)
            self.services.background.start(work, keep=[])
        group.tried = True
        if verdict and due:
            group.settled = True
            for package, why in verdict.refused.items():
                reason = f"importing {package} {why}"
                helper.note("degraded", code="library_unshared", reason=reason)
            self._libraries.load(verdict.names, handover.Inputs(verdict.watch()))
            if self._botocore is None and self._libraries.holds("botocore.handlers"):
                self._botocore = BotocoreData(self._libraries.module)

    def _keep_verdict(
        self, entry: str, judge: Callable[[list[str]], Any], names: list[str]
    ) -> None:
        os.nice(10)  # nobody waits for it
        self.services.store.write(LIBRARIES, entry, marshal.dumps(tuple(judge(names))))

    def task_forked(self) -> None:
        self._modules_at_fork = len(sys.modules)

    def task_ends(self) -> None:
        """Tells of the modules that the task had to import, and the groups that it took from us."""
        imported, taken = [], set()
        # From the end, since a look at an inherited module would copy its page.
        count = max(0, len(sys.modules) - self._modules_at_fork)
        for name, module in reversed(list(itertools.islice(reversed(sys.modules.items()), count))):
            spec = getattr(module, "__dict__", {}).get("__spec__")
            if self._libraries.holds(name):
                taken.add(name)
            elif spec and spec.name == name and not handover.is_ansible(name):
                imported.append("".join(name))
        groups = [key for key, group in self._groups.items() if taken.intersection(group.names)]
        if imported or groups:
            self.tell(_IMPORTED, self._task, imported, groups)
        if self._botocore and self._botocore.unanswered:
            self.tell(_ASKED_BOTOCORE, self._botocore.unanswered)

    def hear(self, *message: Any) -> None:
        kind, *rest = message
        if kind == _IMPORTED:
            self._count_use(*rest)
        elif self._botocore and not self.services.finishing:
            self._botocore.answer(*rest)

    def _count_use(self, task: str, imported: list[str], taken: list[str]) -> None:
        if imported and len(self._groups) < _MAX_GROUPS:
            self._groups.setdefault(key_of(sorted(imported)), _Group(imported, task))
        for key in self._groups.keys() & {key_of(sorted(imported)), *taken}:
            self._groups[key].uses += 1

    def finish(self) -> None:
        if self._task:
            worthy = filter(self._is_worth_keeping, self._groups.values())
            self.remember([[group.first_task, group.names] for group in worthy])

    def _is_worth_keeping(self, group: _Group) -> bool:
        """The standard library is never set aside, so no task reports its use once it is imported."""
        is_held = any(map(self._libraries.holds, group.names))
        return group.uses > 1 or (group.settled and not is_held)
