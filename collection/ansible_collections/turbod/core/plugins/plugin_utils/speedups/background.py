"""Forks of the controller that work beside it, and the messages that its forks send."""

from __future__ import annotations

import contextlib
import gc
import marshal
import os
import signal
import socket
import threading
import warnings
from typing import Any, Callable, Iterator

from ..client import helper

_MAX_MESSAGE = 1 << 17


class Mailbox:
    """Any fork may send, and none ever waits: a message that does not fit is lost."""

    def __init__(self) -> None:
        self.reader, self._writer = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
        for end in (self.reader, self._writer):
            end.setblocking(False)
            for buffer in (socket.SO_SNDBUF, socket.SO_RCVBUF):  # macOS would hold 4 KiB
                with contextlib.suppress(OSError):
                    end.setsockopt(socket.SOL_SOCKET, buffer, 8 * _MAX_MESSAGE)

    def send(self, *message: Any) -> None:
        with contextlib.suppress(OSError, ValueError):
            data = marshal.dumps(message)
            if len(data) <= _MAX_MESSAGE:
                self._writer.send(data)

    def receive(self) -> Iterator[tuple[Any, ...]]:
        """Yields the messages that are waiting."""
        with contextlib.suppress(OSError):
            while True:
                yield marshal.loads(self.reader.recv(_MAX_MESSAGE))

    def close(self) -> None:
        self.reader.close()
        self._writer.close()

    def descriptors(self) -> list[int]:
        return [self.reader.fileno(), self._writer.fileno()]


class Background:
    """The controller's own forks. They are silent, hold none of its files, and end with it."""

    def __init__(self) -> None:
        self._running: list[int] = []
        self._parent = os.getpid()

    def start(self, work: Callable[[], None], keep: list[int]) -> None:
        self._running = [pid for pid in self._running if not _reap(pid, os.WNOHANG)]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about forking beside Ansible's result thread
            pid = os.fork()
        if pid:
            self._running.append(pid)
            with contextlib.suppress(OSError):
                os.setpgid(pid, pid)  # on both sides, since either may run first
            return
        try:
            os.setpgid(0, 0)  # so that its own children end with it
            gc.freeze()  # no finalizer of the controller's may run here
            _detach(keep)
            threading.Thread(target=self._end_with_parent, daemon=True).start()
            with helper.optional("working ahead"):  # or nobody would see its failure
                work()
        finally:
            os._exit(0)

    def _end_with_parent(self) -> None:
        """For a controller that is killed. Its task forks outlive it, so no pipe would close."""
        never = threading.Event()
        while os.getppid() == self._parent:
            never.wait(0.25)
        os.killpg(0, signal.SIGKILL)

    def stop(self) -> None:
        for pid in self._running:
            if not _reap(pid, os.WNOHANG):
                os.killpg(pid, signal.SIGKILL)
                _reap(pid, 0)
        self._running = []


def _reap(pid: int, flags: int) -> bool:
    try:
        return os.waitpid(pid, flags)[0] != 0
    except ChildProcessError:
        return True


def _detach(keep: list[int]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM):
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    # Objects still own these numbers, so they are covered and not closed.
    null = os.open(os.devnull, os.O_RDWR)
    for fd in map(int, os.listdir("/dev/fd")):
        if fd != null and fd not in keep:
            with contextlib.suppress(OSError):
                os.dup2(null, fd, inheritable=fd <= 2)
    os.close(null)
