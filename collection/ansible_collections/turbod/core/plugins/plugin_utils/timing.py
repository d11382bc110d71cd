"""Measures where a run's time goes, if anyone will read its summary or report.

It notes each moment at which work or a wait begins or ends. The helper adds them up: see Timeline
in package report. Tasks are timed in the main process, from Ansible's own events.
"""

from __future__ import annotations

import atexit
import contextlib
import heapq
import os
import time
from dataclasses import dataclass
from typing import Any

from . import turns
from .client import helper
from .core import events
from .core import timing as core

# As protocol.Activity. A moment has one of these at a beginning, and the next number at an end.
_WORK, _HOST, _PAUSE = 0, 2, 4

_BATCH = 256  # moments that the main process gathers for one note
_SLOWEST = 10  # tasks
_ENDINGS = frozenset(f"v2_runner_on_{how}" for how in ("ok", "failed", "skipped", "unreachable"))
# These sleep between their commands, as does a task with `until` or `async`.
_POLLING = ("async_status", "reboot", "wait_for_connection")
_BUILTIN = ("", "ansible.builtin", "ansible.legacy")
_WAIT = "_turbod_wait"  # a connection's attribute
_UNMEASURED = contextlib.nullcontext()

_clock: _Clock | None = None


def install() -> None:
    """Runs in the main process, after the helper has started."""
    global _clock
    if helper.is_reported() and helper.passes(events.CALLBACKS) and helper.passes(core.MEASURING):
        _clock = _Clock()
        core.around_host_work(_clock.waiting_for_host)
        core.around_variables(_clock.preparing_a_task)
        atexit.register(_clock.finish)


def on_event(name: str, args: tuple[Any, ...]) -> None:
    if _clock:
        with helper.optional(core.MEASURING.name):
            _clock.on_event(name, args)


def _now() -> int:
    """Microseconds, on the clock that the helper reads."""
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC) // 1000


def _builtin_action(task: Any) -> str:
    collection, _, name = str(task.action).rpartition(".")
    return name if collection in _BUILTIN else ""


@dataclass
class _Task:
    """Its time runs while it does on any host."""

    time: int = 0
    since: int = 0
    running: int = 0
    runs: int = 0


class _Span:
    """Is entered for each piece of work or wait of one kind. Only the outermost counts."""

    def __init__(self, clock: _Clock, activity: int) -> None:
        self._clock, self._activity = clock, activity
        self._depth = self._ended = 0
        self.resumes = False  # it begins where it last ended

    def __enter__(self) -> None:
        self._depth += 1
        if self._depth == 1:
            self._clock.mark(self._activity, (self.resumes and self._ended) or _now())

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        task = turns.current()
        if task and task.is_gone and task.has_acted:
            return  # it went on in a fork, which has noted the end
        if not self._depth:
            self._ended = _now()
            self._clock.mark(self._activity + 1, self._ended)


class _Clock:
    def __init__(self) -> None:
        self._main = os.getpid()
        # So far Python has only been busy, or has waited at a prompt for a password.
        self._began = _now() - time.process_time_ns() // 1000
        self._moments: list[int] = []
        self._tasks: dict[core.Written, _Task] = {}
        self._running: dict[tuple[str, str], tuple[_Task, bool]] = {}  # and whether it is a pause
        self._prompting = False
        self._fetchers: set[type] = set()

    def mark(self, edge: int, when: int) -> None:
        if os.getpid() != self._main:  # a fork may be killed at any time
            helper.note("moments", moments=[when << 3 | edge])
            return
        self._moments.append(when << 3 | edge)
        if len(self._moments) >= _BATCH:
            self._flush()

    def _flush(self) -> None:
        moments, self._moments = self._moments, []
        helper.note("moments", moments=moments)

    def waiting_for_host(self, action: Any) -> contextlib.AbstractContextManager[None]:
        task, connection = core.parts_of(action)
        name = _builtin_action(task)
        if name == "fetch" and type(connection) not in self._fetchers:  # it asks for a stat first
            self._fetchers.add(type(connection))
            core.around(type(connection), "fetch_file", self._wait_of)
        wait = self._wait_of(connection)
        wait.resumes = core.is_retried(task) or name in _POLLING
        return wait

    def _wait_of(self, connection: Any) -> _Span:
        wait: _Span = vars(connection).setdefault(_WAIT, _Span(self, _HOST))
        return wait

    def preparing_a_task(self, _: object) -> contextlib.AbstractContextManager[None]:
        """Ansible works for the next host while the others wait. At any other time it is seen to."""
        is_unseen = self._running and os.getpid() == self._main
        return _Span(self, _WORK) if is_unseen else _UNMEASURED

    def on_event(self, name: str, args: tuple[Any, ...]) -> None:
        if self._prompting:
            self._prompting = False
            self.mark(_PAUSE + 1, _now())
        if name == "v2_runner_on_start":
            self._start(*args[:2])
        elif name in _ENDINGS:
            self._end(core.key_of(core.host_of(args[0]), events.task_of(args[0])))
        elif name == "v2_playbook_on_vars_prompt":
            self._prompting = True
            self.mark(_PAUSE, _now())
        elif name in ("v2_playbook_on_play_start", "v2_playbook_on_stats"):
            self._end_all()

    def _start(self, host: Any, task: Any) -> None:
        key, now = core.key_of(host, task), _now()
        self._end(key)
        timed = self._tasks.setdefault(core.written(task), _Task())
        if not timed.running:
            timed.since = now
        timed.running += 1
        timed.runs += 1
        is_pause = _builtin_action(task) == "pause"
        self._running[key] = timed, is_pause
        self.mark(_WORK, now)
        if is_pause:
            self.mark(_PAUSE, now)

    def _end(self, key: tuple[str, str]) -> None:
        if key not in self._running:
            return
        (timed, is_pause), now = self._running.pop(key), _now()
        timed.running -= 1
        if not timed.running:
            timed.time += now - timed.since
        self.mark(_WORK + 1, now)
        if is_pause:
            self.mark(_PAUSE + 1, now)

    def _end_all(self) -> None:
        for key in list(self._running):
            self._end(key)

    def finish(self) -> None:
        if os.getpid() != self._main:
            return
        self._end_all()
        self._flush()
        helper.note("lasted", moments=[self._began << 3, _now() << 3])
        slowest = heapq.nlargest(_SLOWEST, self._tasks.items(), key=lambda item: item[1].time)
        for task, timed in slowest:
            helper.note(
                "task",
                task=_title(task),
                path=task.path,
                seconds=timed.time / 1e6,
                count=timed.runs,
            )


def _title(task: core.Written) -> str:
    """A name in an encrypted file is a secret itself."""
    with contextlib.suppress(OSError), open(task.path.rpartition(":")[0], "rb") as file:
        if file.read(14) == b"$ANSIBLE_VAULT":
            return "(encrypted)"
    return (task.name or str(task.action))[:200]
