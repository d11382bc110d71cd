"""Decides which tasks fork at once, and gives the others their turns while the strategy waits."""

from __future__ import annotations

import collections
import contextlib
import os
import select
import signal
import time
from types import FrameType
from typing import Any, Iterator

import ansible.constants as C

from ... import turns
from ...core import container_plugins, kept_facts, listed, process, strategy, task_state, worker
from .worker import HEAVY, Worker

_PATIENCE = 0.05  # seconds between looks, should anything fail to wake the strategy
_COSTLY = 0.04  # CPU seconds; the main process spends a fifth of that on a fork
_COSTLY_HOSTS = 3  # in a row, since the first pays for what all the others reuse
_ENDINGS = (signal.SIGINT, signal.SIGTERM)


class Scheduler:
    def __init__(self) -> None:
        self.unforked = 0
        self.forked: collections.Counter[str] = collections.Counter()
        self.is_crowded = False
        self._strategy: Any = None
        self._reason = ""  # for every task of this play to fork
        self._waiting: list[Worker] = []
        self._ready: collections.deque[Any] = collections.deque()
        self._ended: list[Worker] = []
        self._bell = _Bell()
        self._news = False
        self._own_handler: Any = None
        self._passes = 0  # that the strategy may need before it has nothing to do
        self._lessons: dict[str, str] = {}  # by task: why its last host forked
        self._costly: collections.Counter[str] = collections.Counter()
        self._main = os.getpid()
        strategy.take_over(self._queuing, self._new_worker, self._sleep)
        task_state.copy_on_write(self._snapshots)

    def play_starts(self) -> None:
        self._strategy, kept_facts.is_wanted = None, False

    def task_starts(self) -> None:
        container_plugins.forget_outdated()
        self.stir()

    def stir(self) -> None:
        """`free` reads results in one pass, and starts the tasks that follow in the next."""
        self._passes = 2

    def _queuing(self, current: Any) -> None:
        if current is not self._strategy:
            self._strategy, self._reason = current, self._reason_of_play(current)
            self._lessons, self._costly = {}, collections.Counter()
            self.is_crowded = len(strategy.workers(current)) > 1
            if not self._reason:
                kept_facts.is_wanted = True
                strategy.wake_with(current, self._has_news)
                self._own_handler = strategy.signal_handler(current)
                for number in _ENDINGS:
                    signal.signal(number, self._on_signal)

    def _reason_of_play(self, current: Any) -> str:
        if not strategy.is_builtin(current):
            return "the strategy is not linear, free or host_pinned"
        if current.debugger_active or process.option("step"):
            return "the debugger or --step is on"
        if process.verbosity() > 3 or C.DEFAULT_DEBUG:  # which shows what is loaded
            return "the verbosity is -vvvv or more"
        handlers = (strategy.signal_handler(current), self._on_signal)
        if C.WORKER_SHUTDOWN_POLL_COUNT or any(
            signal.getsignal(number) not in handlers for number in _ENDINGS
        ):
            return "a setting or a plugin changes how Ansible stops its workers"
        return listed.replaced_core()

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        if os.getpid() == self._main:
            for each in self._waiting:
                each.kill(number)
        self._own_handler(number, frame)

    def _new_worker(self, **arguments: Any) -> Any:
        if self._reason:
            self.forked[self._reason] += 1
            return worker.new_process(arguments)
        return Worker(self, arguments)

    def reason_to_fork(self, new: Worker, arguments: dict[str, Any]) -> str:
        """Comes just before the worker starts."""
        self._waiting.append(new)
        listed.watch_warnings()
        if arguments["task"].debugger not in (None, "never"):
            kept_facts.stop()
            return "the debugger or --step is on"
        if not strategy.is_isolated(arguments["task_vars"]):
            return "workers are not isolated from the terminal"
        return self._lessons.get(new.task_id, "")

    def has_started(self, new: Worker) -> None:
        self.stir()
        if new.process:
            self._waiting.remove(new)
            self._learn(new)
        else:
            self._after_turn(new)

    def _after_turn(self, each: Worker) -> None:
        if each.has_ended:
            # As with forks, the strategy starts all that it can before it hears of any. Otherwise
            # each host would see the facts and the failure of the host before it.
            self._waiting.remove(each)
            self._ended.append(each)
        else:
            each.deliver(self._strategy)
        if not each.is_counted and (each.has_ended or each.reason):
            self._learn(each)

    def _learn(self, each: Worker) -> None:
        each.is_counted = True
        if each.reason:
            self.forked[each.reason] += 1
            if each.reason == HEAVY:
                self._lessons[each.task_id] = HEAVY
            return
        self.unforked += 1
        if each.seconds < _COSTLY or not self.is_crowded:
            self._costly.pop(each.task_id, None)
            return
        self._costly[each.task_id] += 1
        if self._costly[each.task_id] >= _COSTLY_HOSTS:
            self._lessons[each.task_id] = HEAVY

    def is_ready(self, each: turns.Task) -> None:
        """Runs in the task's thread."""
        self._ready.append(each)
        self._bell.ring()

    def _snapshots(self) -> Iterator[task_state.Snapshot]:
        return (each.snapshot for each in self._waiting if each.snapshot)

    def _has_news(self) -> None:
        """Runs in another of Ansible's threads."""
        self._news = True
        self._bell.ring()

    def _sleep(self, seconds: float) -> None:
        """Returns when the strategy may have something to do."""
        if self._strategy is None or self._reason:
            time.sleep(seconds)
            return
        self._passes -= 1
        while not self._ended:
            if self._ready:
                self._give_turn(self._ready.popleft())
            elif self._news:
                break
            elif self._passes > 0 or not self._wait(max(seconds, _PATIENCE)):
                return
        self.stir()
        ended, self._ended, self._news = self._ended, [], False
        for each in ended:
            each.finish(self._strategy)

    def _give_turn(self, each: Worker) -> None:
        if not each.is_gone:
            each.take_turn()
            self._after_turn(each)
        elif each in self._waiting:
            self._waiting.remove(each)

    def _wait(self, seconds: float) -> bool:
        """Returns False if the time is up, or a fork has left its slot."""
        waits = select.poll()
        waits.register(self._bell.fileno(), select.POLLIN)
        for each in strategy.workers(self._strategy):
            if each and each.process and not each.is_reaped:
                each.is_reaped = not each.is_alive()
                if each.is_reaped:
                    return False
                waits.register(each.process.sentinel, select.POLLIN)
        woken = [descriptor for descriptor, _ in waits.poll(seconds * 1000)]
        self._bell.clear()
        return woken == [self._bell.fileno()]


class _Bell:
    def __init__(self) -> None:
        self._reader, self._writer = os.pipe()
        os.set_blocking(self._reader, False)
        os.set_blocking(self._writer, False)

    def fileno(self) -> int:
        return self._reader

    def ring(self) -> None:
        with contextlib.suppress(BlockingIOError):
            os.write(self._writer, b".")

    def clear(self) -> None:
        with contextlib.suppress(BlockingIOError):
            os.read(self._reader, 1 << 16)
