"""What an import may leave behind in its process. Compare a snapshot from before it with one from after.

A snapshot maps each fault to a value that changes if the import has that fault.
"""

from __future__ import annotations

import locale
import os
import signal
import socket
import sys

from . import reads

KEEPS_OPEN = "keeps a file or connection open"

# Libraries whose C code reads the system's configuration or package database as they load.
_STATEFUL = frozenset("apt_pkg rpm dnf libdnf libdnf5 yum portage".split())
_STATELESS_FILES = ("/dev/null", "/dev/urandom", "/dev/random")


def hazards() -> dict[str, object]:
    """Return what a fork would lose, or share with its siblings."""
    return {
        "starts a thread": len(os.listdir("/proc/self/task")),
        KEEPS_OPEN: _open_files(),
        "leaves a child process": has_children(),
        "changes the directory or umask": (os.readlink("/proc/self/cwd"), reads.umask()),
        "sets a timer": signal.getitimer(signal.ITIMER_REAL),
        "reads the system's package state": _STATEFUL.intersection(sys.modules),
    }


def traces() -> dict[str, object]:
    """Return what code could notice that never made the import. Descriptors 1 and 2 must be files."""
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    return {
        "prints or warns": (os.fstat(1).st_size, os.fstat(2).st_size),
        "replaces a standard stream": (sys.stdin, sys.stdout, sys.stderr),
        "handles a signal": [signal.getsignal(number) for number in range(1, 32)],
        "sets up logging": _logging(),
        "changes the interpreter's settings": (
            sys.getrecursionlimit(),
            socket.getdefaulttimeout(),
            locale.setlocale(locale.LC_ALL),
        ),
    }


def difference(before: dict[str, object], after: dict[str, object]) -> str:
    """Return the first fault that two snapshots show; empty if there is none."""
    return next((why for why, now in after.items() if now != before[why]), "")


def has_children() -> bool:
    """Report whether a child exists, dead or alive, without reaping it."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _open_files() -> list[str]:
    found = []
    for fd in os.listdir("/proc/self/fd"):
        try:
            target = os.readlink(f"/proc/self/fd/{fd}")
        except OSError:
            continue  # the listing's own
        if target not in _STATELESS_FILES:
            found.append(target)
    return sorted(found)


def _logging() -> object:
    """Return None for the set-up that logging has as it loads."""
    logging = sys.modules.get("logging")
    if logging is None:
        return None
    now = list(logging.root.handlers), logging.root.level, logging.getLoggerClass()
    return None if now == ([], logging.WARNING, logging.Logger) else now
