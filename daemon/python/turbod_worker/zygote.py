"""Bases and templates: warm up once, then fork on request and report how each child ended."""

from __future__ import annotations

import contextlib
import functools
import gc
import locale
import os
import select
import signal
import sys
from typing import Any, Callable, Iterator, Optional

from . import adapters, forked, inputs, preload, randomness, resident
from .channel import Channel, pack
from .importer import IMPORTER
from .inspector import Unsafe
from .prefault import PageList

_SOCKET_FD, _LIFELINE_FD = 3, 4  # where a base finds them

# A process's next stage. Returning it, not calling it, keeps the stack as
# shallow in the fifth generation as in the first.
Stage = Callable[[], Optional["Stage"]]


def start() -> None:
    """Run a base, and everything that is forked from it."""
    stage: Stage | None = _begin
    try:
        while stage is not None:
            stage = stage()
    except BaseException:
        # The daemon has gone, or this is a bug. No exit hook of a library may run twice.
        os._exit(70)
    os._exit(0)


def _begin() -> Stage:
    channel = Channel(_SOCKET_FD, _LIFELINE_FD)
    IMPORTER.bytecode_dir = os.path.join(os.path.dirname(os.path.dirname(sys.argv[0])), "bytecode")
    while len(sys.argv) > 1:  # the signals that the caller ignores
        signal.signal(int(sys.argv.pop()), signal.SIG_IGN)
    _load_locale()
    randomness.track()
    channel.send({"pid": os.getpid()}, inputs.of_interpreter())
    # The daemon listens to these only for why we could not start.
    with open(os.devnull, "wb") as null:
        os.dup2(null.fileno(), 1)
        os.dup2(null.fileno(), 2)
    return functools.partial(_serve, channel)


def _load_locale() -> None:
    """Every AnsibleModule sets the environment's locale. libc reads its files only the first time."""
    with contextlib.suppress(locale.Error):
        before = locale.setlocale(locale.LC_ALL)
        locale.setlocale(locale.LC_ALL, "")
        locale.setlocale(locale.LC_ALL, before)


def _serve(channel: Channel) -> Stage | None:
    """Fork until the daemon hangs up. In each child, return what it does next."""
    pages, renew_randomness = PageList(), randomness.for_forks()
    gc.freeze()  # a collection in a child would otherwise copy every page
    with _child_alarm() as alarm:
        while True:
            ready, _, _ = select.select([channel, alarm], [], [])
            if alarm in ready:
                os.read(alarm, 4096)
                _report_exits(channel)
            if channel in ready:
                request = channel.receive()
                if request is None:
                    return None
                if _fork(request.fds):
                    renew_randomness()
                    return functools.partial(_become, request.fields, request.fds, pages)


def _fork(fds: list[int]) -> bool:
    """Return True in the child."""
    try:
        if os.fork() == 0:
            return True
    except OSError as error:
        with contextlib.suppress(OSError):
            os.write(fds[0], pack({"error": f"fork: {error.strerror}"}))
    for fd in fds:
        os.close(fd)
    return False


def _become(order: dict[str, Any], fds: list[int], pages: PageList) -> Stage | None:
    os.setpgid(0, 0)
    channel = Channel(*fds)
    channel.send({"pid": os.getpid()})
    if order["role"] == "forked":
        forked.serve(channel, pages)
    elif order["role"] == "resident":
        resident.serve(channel)
    try:
        libraries = preload.warm(order)
    except Unsafe as unsafe:
        channel.send({"skip": unsafe.name, "error": unsafe.why})
        return None
    except Exception as error:
        channel.send({"error": f"warm-up: {type(error).__name__}"})  # its text could hold anything
        return None
    has_adapter = IMPORTER.payload is not None and adapters.keeps_sessions(IMPORTER.payload)
    channel.send({"imports": libraries, "resident": has_adapter}, inputs.take())
    return functools.partial(_serve, channel)


@contextlib.contextmanager
def _child_alarm() -> Iterator[int]:
    """Yield a descriptor that turns readable when a child ends. Children leave the block, and so undo it."""
    read_end, write_end = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    handler = signal.signal(signal.SIGCHLD, lambda *_: None)
    wakeup = signal.set_wakeup_fd(write_end, warn_on_full_buffer=False)
    try:
        yield read_end
    finally:
        signal.set_wakeup_fd(wakeup)
        signal.signal(signal.SIGCHLD, handler or signal.SIG_DFL)
        os.close(read_end)
        os.close(write_end)


def _report_exits(channel: Channel) -> None:
    with contextlib.suppress(ChildProcessError):
        while True:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                return
            channel.send({"reaped": pid, "status": status})
