"""Connects the coldstart package to the hook's events, and to the daemons."""

from __future__ import annotations

import contextlib
import functools
import os
import socket
from typing import Any

from . import environment, helper, run, settings, wire
from .coldstart import core, core_caches, opening, store
from .coldstart.ahead import Destination
from .coldstart.run import Run
from .errors import Cold

_run: Run | None = None


def start() -> None:
    global _run
    with helper.optional("opening the cache"):
        if run.is_supported_system() and core.is_known_release() and not _is_off():
            cache = store.locate(settings.lookup("TURBO_CACHE_DIR"))
            guard = functools.partial(helper.optional, "working ahead")
            _run = Run(cache, _offer, _note_unshared, guard)
            _run.start()


def _is_off() -> bool:
    try:
        return settings.Settings.of({}).off
    except settings.Invalid:
        return True  # each task reports it


def for_play(play: Any) -> None:
    if _run:
        with helper.optional("preparing a play"):
            _run.play_starts(play)
    core_caches.for_play()


def for_task(task: Any) -> None:
    environment.preload()
    core_caches.for_task(task)
    if _run:
        with helper.optional("preparing a task"):
            _run.task_starts(task)


def calling(python: str, variables: dict[str, str], cwd: str) -> None:
    """A task is about to call a local daemon, which shows where tasks like it will go."""
    if _run:
        _run.calling(Destination(python, variables, cwd))


def compiled_dir() -> str:
    """Returns where local workers may keep bytecode between runs, if anywhere."""
    return _run.compiled_dir if _run else ""


def _note_unshared(package: str, why: str) -> None:
    helper.note("degraded", code="library_unshared", reason=f"importing {package} {why}")


def _offer(destination: Destination, built: core.Built) -> None:
    """Has the helper get a daemon's worker ready, in its own time. See controller/offers.go."""
    python, variables, cwd = destination
    with contextlib.suppress(Cold, settings.Invalid, OSError):  # the task will say so
        chosen = settings.Settings.of(variables)
        env = environment.foreseen(python, variables, cwd)
        if env is None or chosen.off or not _is_real_python(python):
            return
        if chosen.runtime_dir:  # it may be relative to the task's directory
            env[b"TURBO_RUNTIME_DIR"] = os.fsencode(os.path.join(cwd, chosen.runtime_dir))
        call = {"python": python, "env": list(map(b"=".join, env.items())), "cwd": cwd}
        body = wire.pack({**call, "run": helper.run_name(), "compiled": compiled_dir()})
        with helper.connect() as sock:
            head = wire.frame(wire.CALL, body, len(built.payload))
            sock.sendall(head + built.payload, socket.MSG_NOSIGNAL)
        if _run and not variables:
            opening.keep(_run.store, run.HANDOVER.get("opening", ""), python, cwd, built)


def _is_real_python(python: str) -> bool:
    return bool(run.CLIENT) and os.access(python, os.X_OK) and not run.is_client(python)
