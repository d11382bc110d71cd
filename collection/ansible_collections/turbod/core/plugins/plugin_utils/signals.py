"""Gives a warm module the signals that it would have shared with its task's process group."""

from __future__ import annotations

import contextlib
import signal
import threading
from types import FrameType
from typing import Any, Iterator

from . import lifeline, wire

_ENDING = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP)


class Interrupted(BaseException):
    """A signal has ended the wait for the module."""

    def hand_to_ansible(self) -> int:
        """Lets Ansible's own handler act. Returns the signal, if that leaves this process alive."""
        number: int = self.args[0]
        signal.raise_signal(number)
        return number


@contextlib.contextmanager
def shared_with(daemon: wire.Peer) -> Iterator[None]:
    """Raises Interrupted for the first signal, and ignores others until the module has that one.

    A controller that is told to end follows up with TERM, and then goes.
    """
    interrupted = False

    def interrupt(number: int, _: FrameType | None) -> None:
        nonlocal interrupted
        if not interrupted:
            interrupted = True
            raise Interrupted(number)

    def suspend(number: int, _: FrameType | None) -> None:
        # STOP, because the kernel drops TSTP for a group whose parent has gone.
        daemon.try_send(wire.signal(signal.SIGSTOP))
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        signal.signal(number, suspend)
        daemon.try_send(wire.signal(signal.SIGCONT))

    previous: dict[int, Any] = {}
    try:
        if threading.current_thread() is threading.main_thread():
            for number in (*_ENDING, lifeline.ORPHANED):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    previous[number] = signal.signal(number, interrupt)
            if signal.getsignal(signal.SIGTSTP) == signal.SIG_DFL:
                previous[signal.SIGTSTP] = signal.signal(signal.SIGTSTP, suspend)
        yield
    except Interrupted as caught:
        if caught.args[0] in _ENDING:  # the module may take its time to clean up
            daemon.try_send(wire.signal(caught.args[0]) + wire.frame(wire.DETACH))
        raise
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
