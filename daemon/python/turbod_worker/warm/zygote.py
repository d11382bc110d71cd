"""Bases and templates: warm up once, then fork on request and report how each child ended."""

from __future__ import annotations

import _signal
import contextlib
import functools
import gc
import os
import select
import signal
import sys
from typing import Any, Callable, Iterator, Optional

from .. import adapters, core, events, native
from ..call import forked, oom, session, surroundings
from ..call.importer import IMPORTER
from ..call.prefault import PageList
from ..channel import Channel, decode, pack
from ..resident import worker as resident
from ..shared.extensions import is_stdlib
from . import compiler, inputs, preload, randomness, startup
from .inspector import Unsafe, WrongGuess

_SOCKET_FD, _LIFELINE_FD = 3, 4  # where a base finds them

# A process's next stage. Returning it, not calling it, keeps the stack as
# shallow in the fifth generation as in the first.
Stage = Callable[[], Optional["Stage"]]


def start(started_with: list[str]) -> None:
    """Run a base, and everything that is forked from it. started_with names the modules that Python loaded."""
    stage: Stage | None = functools.partial(_begin, started_with)
    try:
        while stage is not None:
            stage = stage()
    except BaseException as error:
        # The daemon has gone, or this is a bug. No exit hook of a library may run twice.
        with contextlib.suppress(BaseException):
            if Channel.current is not None:
                Channel.current.send({"fault": events.describe(error)})
        os._exit(70)
    os._exit(0)


def _begin(started_with: list[str]) -> Stage | None:
    channel = Channel(_SOCKET_FD, _LIFELINE_FD)
    IMPORTER.home = os.path.dirname(os.path.dirname(sys.argv[0])) + "/"
    IMPORTER.bytecode_dir = IMPORTER.home + "bytecode"
    for number in surroundings.signals_in(int(sys.argv.pop())):  # those that the caller ignores
        signal.signal(number, signal.SIG_IGN)
    randomness.track()
    session.grant_what_is_so()
    try:
        reads = startup.record(started_with)
    except startup.Unshareable as error:
        channel.send({"error": f"its sitecustomize or a .pth file {error}"})
        return None
    channel.send({"pid": os.getpid(), "reads": reads}, inputs.take())
    # The daemon listens to these only for why we could not start.
    with open(os.devnull, "wb") as null:
        os.dup2(null.fileno(), 1)
        os.dup2(null.fileno(), 2)
    return functools.partial(_serve, channel)


def _serve(channel: Channel) -> Stage | None:
    """Fork until the daemon hangs up. In each child, return what it does next."""
    pages, renew_randomness = PageList(), randomness.for_forks()
    forked.note_modules()
    os.chdir("/")  # so as to keep no mount busy
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    oom.while_idle()
    gc.freeze()  # a collection in a child would otherwise copy every page
    gc.collect()  # only to empty Python's free lists, which lead to pages all over the heap
    native.release_free_memory()
    with _child_alarm() as alarm:
        while True:
            ready, _, _ = select.select([channel, alarm], [], [])
            if alarm in ready:
                os.read(alarm, 4096)
                _report_exits(channel)
            if channel in ready:
                parts = channel.receive_parts()
                if parts is None:
                    return None
                if _fork(parts[2]):
                    renew_randomness()
                    request = decode(*parts)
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
    session.lead()
    channel = Channel(*fds[:2])
    channel.send({"pid": os.getpid()})
    if order["role"] == "forked":
        forked.serve(channel, pages)
    elif order["role"] == "resident":
        resident.serve(channel)
    elif order["role"] == "compiler":
        compiler.serve(channel, order)
        return None
    return _warm(channel, order, fds[2])


def _warm(channel: Channel, order: dict[str, Any], directory: int) -> Stage | None:
    surroundings.enter(order, directory)
    os.close(directory)
    try:
        libraries = preload.warm(order)
    except WrongGuess:
        channel.send({"wrong_guess": True})
        return None
    except Unsafe as error:
        unsafe = error
    else:
        # The standard library alone is too quick to import to be worth another zygote's memory.
        libraries = [name for name in libraries if not is_stdlib(inputs.origin_of(name))]
        fields = {"reads": inputs.keys(), "imports": libraries, **_fitness()}
        if order["role"] == "base":
            fields.update(used=list(IMPORTER.used), missed=list(IMPORTER.missed))
        channel.send(fields, inputs.take())
        return functools.partial(_serve, channel)

    # No zygote, then. But it has done just what its call would have, and can go on as that call.
    channel.send({"skip": unsafe.name, "why": unsafe.why, **_fitness()})
    if "zip" not in order:
        return None
    if unsafe.failure:
        preload.raise_again(*unsafe.failure)
    return functools.partial(forked.serve, channel, None)


def _fitness() -> dict[str, Any]:
    """Say whether the payload wants a resident worker, and what would keep it from having one."""
    payload = IMPORTER.payload
    if payload is None:
        return {}
    return {
        "resident": adapters.keeps_sessions(payload),
        "unknown_state": core.unknown_state(payload),
    }


@contextlib.contextmanager
def _child_alarm() -> Iterator[int]:
    """Yield a descriptor that turns readable when a child ends. Children leave the block, and so undo it."""
    read_end, write_end = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    # The public function makes an enum of the handler, for which a fork must copy 50 pages.
    handler = _signal.signal(_signal.SIGCHLD, lambda *_: None)
    wakeup = signal.set_wakeup_fd(write_end, warn_on_full_buffer=False)
    try:
        yield read_end
    finally:
        signal.set_wakeup_fd(wakeup)
        _signal.signal(_signal.SIGCHLD, handler or _signal.SIG_DFL)
        os.close(read_end)
        os.close(write_end)


def _report_exits(channel: Channel) -> None:
    while True:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return
        if pid == 0:
            return
        channel.send_exit(pid, status)
