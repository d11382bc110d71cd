"""Lets tasks take turns with the strategy in Ansible's main process; see docs/architecture.md.

A task that has no fork runs on a thread of its own, but only while the main thread waits for it.
Transports call the functions here, all of which do nothing in a fork.
"""

from __future__ import annotations

import _thread
import contextlib
import contextvars
import weakref
from typing import Any, Callable, Iterator

OWN_CONNECTION = "the connection plugin runs a command itself"

OnSignal = Callable[[int], object]


class Gone(SystemExit):
    """Unwinds a task that a fork has taken over, or that a signal has ended."""


class Task:
    """Once it is gone, it gets Gone from every function by which it could have an effect."""

    def __init__(self, when_ready: Callable[[Task], None]) -> None:
        self.has_acted = self.has_ended = self.is_gone = False
        self.opened: weakref.WeakSet[Any] = weakref.WeakSet()
        self._when_ready = when_ready
        self._on_signal: OnSignal | None = None
        self._signal = 0
        self._go, self._back = _thread.allocate_lock(), _thread.allocate_lock()
        self._go.acquire()
        self._back.acquire()

    def move_to_fork(self, reason: str) -> None:
        """Returns only in the fork."""
        raise NotImplementedError

    def begin(self, work: Callable[[], None]) -> bool:
        """Runs in the main thread, as do the next two. It returns when the task waits or ends.

        Returns False if a limit, such as `ulimit -v`, leaves no room for a thread.
        """
        try:
            _thread.start_new_thread(contextvars.copy_context().run, (self._run, work))
        except RuntimeError:
            return False
        return self._back.acquire()

    def resume(self) -> None:
        self._go.release()
        self._back.acquire()

    def kill(self, number: int) -> None:
        """Does what that signal does to a fork and its group. The task gets no more turns."""
        if not self._signal:  # or the fork would have died of that one
            self.is_gone, self._signal = True, number
            self._pass_signal_on()

    def _pass_signal_on(self) -> None:
        on_signal = self._on_signal
        if on_signal and self._signal:
            with contextlib.suppress(OSError):
                on_signal(self._signal)

    def _run(self, work: Callable[[], None]) -> None:
        try:
            _current.set(self)
            work()
            for each in list(self.opened):
                each.close()
        finally:
            self.has_ended = True
            self._back.release()

    def leave(self) -> None:
        """In its fork, a task is on its own."""
        _current.set(None)

    def check(self) -> None:
        if self.is_gone:
            raise Gone

    @contextlib.contextmanager
    def parked(self, on_signal: OnSignal | None) -> Iterator[None]:
        self._on_signal = on_signal
        self._pass_signal_on()
        self.check()
        self.has_acted = True
        token = _current.set(None)
        self._back.release()
        try:
            yield
        finally:
            self._on_signal = None
            self._when_ready(self)
            self._go.acquire()
            _current.reset(token)


_current: contextvars.ContextVar[Task | None] = contextvars.ContextVar("task", default=None)
current = _current.get


def need_fork(reason: str) -> None:
    """Comes before anything that must not happen in the main process. The report shows the reason."""
    task = current()
    if task:
        task.check()
        task.move_to_fork(reason)


def check() -> None:
    task = current()
    if task:
        task.check()


def act() -> None:
    """Comes before anything that must not happen twice. Until then, a task may start again."""
    task = current()
    if task:
        task.check()
        task.has_acted = True


def close_at_end(opened: Any) -> None:
    """Does what the exit of a fork would, unless the collector comes first."""
    task = current()
    if task:
        task.opened.add(opened)


def parked(on_signal: OnSignal | None = None) -> contextlib.AbstractContextManager[None]:
    """Surrounds a wait, in which others run. The code inside must touch nothing of theirs."""
    task = current()
    return task.parked(on_signal) if task else contextlib.nullcontext()
