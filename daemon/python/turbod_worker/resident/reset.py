"""Everything that a resident worker puts back between calls. docs/resident.md sums it up."""

from __future__ import annotations

import contextlib
import locale
import os
import resource
import signal
import socket
import sys
import warnings

from .. import core

_SIGNALS = (
    *(signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGPIPE),
    *(signal.SIGALRM, signal.SIGCHLD, signal.SIGUSR1, signal.SIGUSR2),
)


class Baseline:
    """The state of a worker that has run no call."""

    def __init__(self) -> None:
        self._streams = sys.stdin, sys.stdout, sys.stderr
        self._argv = list(sys.argv)
        self._hook = sys.excepthook
        self._locale = locale.setlocale(locale.LC_ALL)
        self._handlers = {number: signal.getsignal(number) for number in _SIGNALS}
        self._timeout = socket.getdefaulttimeout()
        self._file_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._fixed = _unchangeable()

    def spoiled(self) -> str:
        """Say what the last call changed that cannot be put back; empty if nothing."""
        if any(stream.closed for stream in self._streams):
            return "a call closed a standard stream"
        if _unchangeable() != self._fixed:
            return "a call changed the user, groups, priority or limits"
        return ""

    def forget_call(self) -> None:
        """Drop the last call's arguments and secrets, and stop its timer."""
        signal.setitimer(signal.ITIMER_REAL, 0)
        os.chdir("/")
        if "urllib.request" in sys.modules:  # its opener holds cookies and credentials
            sys.modules["urllib.request"].install_opener(None)
        core.forget_task()

    def restore(self) -> None:
        self.forget_call()
        sys.stdin, sys.stdout, sys.stderr = self._streams
        sys.argv[:] = self._argv
        sys.excepthook = self._hook
        locale.setlocale(locale.LC_ALL, self._locale)
        for number, handler in self._handlers.items():
            if handler is not None and signal.getsignal(number) != handler:
                signal.signal(number, handler)
        socket.setdefaulttimeout(self._timeout)
        resource.setrlimit(resource.RLIMIT_NOFILE, self._file_limit)
        with contextlib.suppress(AttributeError):
            warnings._filters_mutated()  # type: ignore[attr-defined]  # show "once" warnings again


def _unchangeable() -> object:
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)[1], resource.getrlimit(resource.RLIMIT_AS)
    return (
        os.getresuid(),
        os.getresgid(),
        os.getgroups(),
        os.getpriority(os.PRIO_PROCESS, 0),
        limits,
    )
