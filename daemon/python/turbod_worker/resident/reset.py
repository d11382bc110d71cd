"""Everything that a resident worker puts back between calls. docs/resident.md has the same list."""

from __future__ import annotations

import contextlib
import locale
import os
import resource
import signal
import socket
import sys
import warnings
from typing import Any

from ..call import import_effects

_UTILS = "ansible.module_utils."

# Module globals that one call sets and the next must not see: (module, name, first value).
_GLOBALS = (
    (_UTILS + "basic", "_ANSIBLE_ARGS", None),
    (_UTILS + "basic", "_PARSED_MODULE_ARGS", None),
    (_UTILS + "_internal._traceback", "_module_tracebacks_enabled_events", None),
    (_UTILS + "facts.timeout", "GATHER_TIMEOUT", None),
    ("urllib.request", "_opener", None),  # holds the last request's cookies and credentials
)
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
        for module, name, value in _GLOBALS:
            if hasattr(sys.modules.get(module), name):
                setattr(sys.modules[module], name, value)
        for store in import_effects.notice_stores():
            store.clear()
        getattr(sys.modules.get(_UTILS + "urls"), "LOADED_VERIFY_LOCATIONS", set()).clear()
        _forget_secrets()
        _forget_distribution()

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


def _forget_secrets() -> None:
    """From core 2.22 a result reports only secrets that are new to the process's masker."""
    masker = getattr(sys.modules.get(_UTILS + "_internal._secrets"), "_secret_masker", None)
    if masker is None:
        return
    # In place, since others hold the masker, and around its lock, which hooks fork for good.
    for value in vars(masker).values():
        if isinstance(value, (set, dict, list)):
            value.clear()
    masker._matcher = type(masker._matcher)()


def _forget_distribution() -> None:
    for module in ("distro.distro", "distro", _UTILS + "distro._distro"):
        cache: Any = getattr(sys.modules.get(module), "__dict__", {}).get("_distro")
        for name in list(getattr(cache, "__dict__", ())):
            if type(vars(type(cache)).get(name)).__name__ == "cached_property":
                delattr(cache, name)
