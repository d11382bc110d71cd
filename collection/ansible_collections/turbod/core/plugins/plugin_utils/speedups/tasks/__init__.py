"""Runs each task in Ansible's main process until it needs a fork; see docs/architecture.md."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any

from ... import turns
from ...client import helper, settings
from ...core import early_plugins, events, kept_facts, kept_hostvars
from ...core.templates import TAGGED
from ..unit import Services, Speedup

if TYPE_CHECKING:
    from .scheduler import Scheduler


class UnforkedTasks(Speedup):
    name = "tasks"

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._scheduler: Scheduler | None = None
        self._started = 0
        self._reason = _reason_of_run() or self._install()
        events.before_each_callback(self._count)

    def _install(self) -> str:
        from ...core import container_plugins, listed, strategy, task_state, worker
        from .scheduler import Scheduler

        needs = (
            worker.WORKER,
            strategy.STRATEGY,
            task_state.STATE,
            listed.DOORS,
            container_plugins.LOANS,
            kept_facts.FACTS,
            kept_hostvars.HOSTVARS,
            early_plugins.LOADERS,
        )
        if not all(map(helper.passes, needs)):
            return "turbod does not know this ansible-core"
        kept_facts.install()
        kept_hostvars.install()
        task_state.lend_plugins()
        listed.watch_plugins(_unlisted, _working)  # last, so that it is asked first
        listed.watch_effects(_excused)
        self._scheduler = Scheduler()
        return ""

    def _count(self, event: str, _: object) -> None:
        self._started += event == "v2_runner_on_start"

    def play_starts(self, play: Any) -> None:
        if self._scheduler:
            self._scheduler.play_starts()

    def task_starts(self, task: Any) -> None:
        if self._scheduler:
            self._scheduler.task_starts()

    def finish(self) -> None:
        if self._scheduler:
            helper.note_forks(self._scheduler.unforked, self._scheduler.forked)
        elif self._started:
            helper.note_forks(0, {self._reason: self._started})


def _reason_of_run() -> str:
    if not TAGGED:  # Its templates change the variables themselves, and not copies.
        return "ansible-core is older than 2.19"
    return "TURBO_FORK_TASKS is set" if settings.forks_tasks() else ""


def _unlisted(reason: str) -> None:
    kept_facts.stop()
    kept_hostvars.stop()
    turns.need_fork(reason)


def _working() -> None:
    task: Any = turns.current()
    if task:
        task.consider_load()


def _excused() -> Any:
    task: Any = turns.current()
    return task.excused() if task else contextlib.nullcontext()
