"""The controller's helper process, which owns what must outlast Ansible's per-task forks.

It ends when its pipe from the controller does. If it dies, tasks go on without it.
"""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import socket
import subprocess
import sys

from ..core.gate import Feature
from . import run, wire

_EXIT_TIMEOUT = 5  # seconds for its summary
_NOTE_TIMEOUT = 5  # seconds
_BACKLOG = 4096
_SO_NOSIGPIPE = 0x1022  # macOS's, which Python does not name

REFUSED_PLUGINS: set[type | None] = set()

_name = ""  # see package notes
_reported = False
_lost: set[str] = set()
_notes: tuple[int, socket.socket] | None = None  # a process, and its own connection


def run_name() -> str:
    """Returns what a call carries to belong to this run. It is empty if there is no helper."""
    return _name


def is_reported() -> bool:
    """Returns whether anyone will read a note."""
    return _reported


def start() -> None:
    """Does not wait: the socket is made here, so it takes connections at once."""
    global _name, _reported
    if not run.TURBOD:
        return
    name = f"turbod-run-{os.urandom(12).hex()}/{os.urandom(12).hex()}"
    handover = json.dumps({**run.HANDOVER, "run": name})
    try:
        pipe, theirs = socket.socketpair()
        with theirs, socket.socket(socket.AF_UNIX) as listener:
            listener.bind(_address(name))
            listener.listen(_BACKLOG)
            process = subprocess.Popen(
                [run.TURBOD, "helper", str(listener.fileno())],
                env={**os.environ, run.HANDOVER_VARIABLE: handover},
                stdin=theirs.fileno(),
                pass_fds=[listener.fileno()],
                start_new_session=True,  # it has a report to write after Ctrl-C
            )
    except OSError:
        _remove_socket(name)
        return
    os.register_at_fork(after_in_child=pipe.close)
    atexit.register(_stop, process, pipe, name)
    _name, _reported = name, run.is_reported()


def connect() -> socket.socket:
    """Returns a new, blocking connection. Raises OSError if the helper is gone, or far behind."""
    sock = socket.socket(socket.AF_UNIX)
    try:
        if sys.platform == "darwin":
            sock.setsockopt(socket.SOL_SOCKET, _SO_NOSIGPIPE, 1)
        sock.setblocking(False)
        sock.connect(_address(_name))
        sock.setblocking(True)
    except OSError:
        sock.close()
        raise
    return sock


def send(sock: socket.socket, frames: bytes) -> None:
    """Raises OSError if the helper is gone, even where a plugin has given SIGPIPE its default."""
    sock.sendall(frames, 0 if run.PORTABLE else socket.MSG_NOSIGNAL)


def note(kind: str, **fields: str | float | list[int]) -> None:
    """Tells the run's report one fact; see protocol.Note. It never fails.

    It waits only for a helper that is hundreds of notes behind, and gives up on one that is stuck.
    """
    global _notes, _reported
    if not _reported:
        return
    try:
        if _notes is None or _notes[0] != os.getpid():
            _notes = os.getpid(), connect()
            _notes[1].settimeout(_NOTE_TIMEOUT)
        send(_notes[1], wire.note({"run": _name, "kind": kind, **fields}))
    except socket.timeout:
        _reported = False
    except OSError:
        pass


def note_forks(unforked: int, forked: dict[str, int]) -> None:
    """Counts tasks, once for each host. The keys of forked are reasons in plain words."""
    note("unforked", count=unforked)
    for reason, count in forked.items():
        note("forked", code="forked", reason=reason, count=count)


def passes(feature: Feature, plugin: type | None = None) -> bool:
    """Asks the gate, and tells the report of a feature that is lost."""
    problem = feature.problem(plugin)
    if problem:
        REFUSED_PLUGINS.add(plugin)
        _note_lost(feature.name, problem)
    return not problem


class optional(contextlib.suppress):
    """For a step that Ansible can do without. A generator's finalizer would prevent the quick exit."""

    def __init__(self, step: str) -> None:
        self._step = step

    def __exit__(self, kind: type[BaseException] | None, error: object, _: object) -> bool:
        if isinstance(error, Exception):
            _note_lost(self._step, type(error).__name__)
        return isinstance(error, Exception)


def _note_lost(step: str, why: str) -> None:
    if step not in _lost:
        _lost.add(step)
        note("degraded", code="hook_step", reason=f"{step}: {why}")


def _address(name: str) -> str:
    return ("/tmp/" if run.PORTABLE else "\0") + name.partition("/")[0]


def _remove_socket(name: str) -> None:
    """For a helper that could not."""
    if run.PORTABLE:
        with contextlib.suppress(OSError):
            os.unlink(_address(name))


def _stop(process: subprocess.Popen[bytes], pipe: socket.socket, name: str) -> None:
    """Waits, so that the summary and the report are there when the command ends."""
    if pipe.fileno() < 0:  # in a fork
        return
    with contextlib.suppress(OSError), pipe:
        pipe.shutdown(socket.SHUT_WR)
        pipe.settimeout(_EXIT_TIMEOUT)
        pipe.recv(1)
        process.wait()
    if process.poll() is not None:
        _remove_socket(name)
