"""Imports the libraries of lookups, filters and actions once, in the controller, where that is exact."""

from __future__ import annotations

import sys
from typing import Any

from ...client import helper
from ..store import key_of
from ..unit import Services, Speedup
from .preloader import Preloader

_IMPORTED, _ASKED_BOTOCORE = range(2)  # the first item of a message


class Libraries(Speedup):
    name = "libraries"

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._preloader = Preloader(services.store, services.background, _note_unshared)
        self._task = ""
        self._modules_at_fork = 0
        for task, names in self.recall() or ():
            self._preloader.expect(task, names)

    def task_starts(self, task: Any) -> None:
        self._task = key_of("".join(task.get_path()))
        self._preloader.before_task(self._task)

    def task_forked(self) -> None:
        self._modules_at_fork = len(sys.modules)

    def task_ends(self) -> None:
        report, botocore = self._preloader.report(self._modules_at_fork), self._preloader.botocore
        if any(report):
            self.tell(_IMPORTED, self._task, *report)
        if botocore and botocore.unanswered:
            self.tell(_ASKED_BOTOCORE, botocore.unanswered)

    def hear(self, *message: Any) -> None:
        kind, *rest = message
        if kind == _IMPORTED:
            self._preloader.used(*rest)
        elif self._preloader.botocore and not self.services.finishing:
            self._preloader.botocore.answer(*rest)

    def finish(self) -> None:
        if self._task:
            self.remember(self._preloader.worth_keeping())


def _note_unshared(package: str, why: str) -> None:
    helper.note("degraded", code="library_unshared", reason=f"importing {package} {why}")
