"""One task on one host, in the place of Ansible's WorkerProcess."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from typing import TYPE_CHECKING, Any, Iterator

from ... import turns
from ...core import kept_facts, kept_hostvars, strategy, task_state, worker

if TYPE_CHECKING:
    from .scheduler import Scheduler

HEAVY = "it computes much, which forks do side by side"
_LONG = 0.25  # CPU seconds after which a task gives way to others


class Worker(turns.Task, strategy.Process):
    """It runs in the main process until it needs a fork.

    If it has not yet acted by then, it starts again in a real WorkerProcess. Otherwise it forks
    where it stands. Its thread then stays behind, and unwinds only when the fork has ended, since
    that removes its temporary files.
    """

    def __init__(self, scheduler: Scheduler, arguments: dict[str, Any]) -> None:
        turns.Task.__init__(self, scheduler.is_ready)
        strategy.Process.__init__(self, arguments["task"])
        self.reason = ""  # for its fork
        self.seconds = 0.0  # of CPU in the main process
        self.snapshot: task_state.Snapshot | None = None
        self.is_counted = self.is_reaped = False
        self.process: Any = None  # a real one, if it has started
        self._scheduler, self._arguments = scheduler, arguments
        self._queue = worker.held_queue()
        self._has_slot = True
        self._midway: Any = None  # a real one that is never started
        self._pid: int | None = None
        self._exitcode: int | None = None
        self._excused = 0.0

    # What Ansible calls.

    def start(self) -> None:
        self.reason = self._scheduler.reason_to_fork(self, self._arguments)
        worker.flush_streams()
        if not self.reason:
            self.snapshot = task_state.Snapshot(self._arguments, self._queue)
            with self.snapshot.turn():
                if not self.begin(self._work):
                    self.reason = "a limit leaves no room for a thread"
        if self.reason and not self.has_acted:
            self.snapshot, self.process = None, worker.new_process(self._arguments)
            with kept_facts.in_task(), kept_hostvars.in_task():
                self.process.start()
        self._scheduler.has_started(self)

    def is_alive(self) -> bool:
        return self.process.is_alive() if self.process else self._has_slot

    @property
    def pid(self) -> int | None:
        return self.process.pid if self.process else self._pid

    @property
    def exitcode(self) -> int | None:
        return self.process.exitcode if self.process else self._exitcode

    @property
    def worker_queue(self) -> Any:
        return (self.process or self._midway).worker_queue

    def terminate(self) -> None:
        if self.process:
            self.process.terminate()
        elif self._pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGTERM)
        else:
            self.kill(signal.SIGTERM)
            self._has_slot = False

    def close(self) -> None:
        if self.process:
            self.process.close()

    # What the scheduler calls.

    def take_turn(self) -> None:
        assert self.snapshot
        with self.snapshot.turn():
            self.resume()

    def deliver(self, to: Any) -> None:
        if not self.is_gone:
            worker.deliver(to, self._queue)

    def finish(self, to: Any) -> None:
        self.deliver(to)
        self.snapshot, self._has_slot = None, False

    # In its own thread.

    def _work(self) -> None:
        snapshot = self.snapshot
        assert snapshot
        snapshot.enter()
        try:
            with kept_facts.in_task(), kept_hostvars.in_task():
                worker.run(snapshot.arguments)
        except BaseException:
            with contextlib.suppress(turns.Gone):
                turns.need_fork("Ansible's worker fails")
            if self.is_gone:
                return
            worker.end_fork(self._midway, failed=True)
        self.seconds = time.thread_time() - self._excused
        if not turns.current():
            worker.end_fork(self._midway, failed=False)

    def consider_load(self) -> None:
        if self._scheduler.is_crowded and time.thread_time() - self._excused > _LONG:
            turns.act()  # or its work would be lost
            turns.need_fork(HEAVY)

    @contextlib.contextmanager
    def excused(self) -> Iterator[None]:
        """Surrounds work that no other task will have to do."""
        began = time.thread_time()
        try:
            yield
        finally:
            self._excused += time.thread_time() - began

    def move_to_fork(self, reason: str) -> None:
        self.reason = reason
        if self.has_acted and not self._fork_here():
            return
        self.is_gone = True
        raise turns.Gone

    def _fork_here(self) -> int:
        """Returns 0 in the fork, and in the main process when that has ended."""
        assert self.snapshot
        self._midway, pid = worker.fork(self.snapshot.arguments, self._arguments["final_q"])
        if not pid:
            self.leave()
            self.snapshot.settle()
            worker.become(self._midway, self._queue)
            return 0
        self._pid = pid
        self._queue.messages.clear()
        with turns.parked():
            self._exitcode = os.waitpid(pid, 0)[1]  # Ansible asks only whether it is 0
            self._pid = None
        return pid
