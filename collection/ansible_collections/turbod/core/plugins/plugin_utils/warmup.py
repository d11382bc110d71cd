"""Connects the coldstart package to the hook's events, and to the daemons."""

from __future__ import annotations

import os
from typing import Any

from . import direct, environment, helper, lifeline, run, rundir, settings, wire
from .coldstart import core, core_caches, opening, store
from .coldstart.ahead import Destination
from .coldstart.run import Run
from .errors import Cold, Failure

_run: Run | None = None


def start() -> None:
    global _run
    with helper.optional("opening the cache"):
        if lifeline.is_supported() and core.is_known_release() and not _is_off():
            cache = store.locate(settings.lookup("TURBO_CACHE_DIR"))
            _run = Run(cache, _offer, _note_unshared, lambda: helper.optional("working ahead"))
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


def _note_unshared(package: str, why: str) -> None:
    helper.note("degraded", code="library_unshared", reason=f"importing {package} {why}")


def _offer(destination: Destination, built: core.Built) -> bool:
    """Has a daemon get a worker ready, and lets it go. See ahead.Offer."""
    python, variables, cwd = destination
    try:
        chosen = settings.Settings.of(variables)
        env = environment.foreseen(python, variables, cwd)
        if env is None or chosen.off or not _is_worthwhile(python, variables):
            return False
        # Holding a resident worker, even briefly, could make a task log in with a second one.
        env[b"TURBO_MODE"] = b"fork"
        place = rundir.locate(chosen.runtime_dir, cwd)
        with direct.offer(direct.Request(place, python, env, cwd, built.payload)) as daemon:
            resident = bool(daemon.offer and wire.fields(daemon.offer).get("adapter"))
        if _run and not variables:
            opening.keep(_run.store, run.HANDOVER.get("opening", ""), python, cwd, built)
        # One resident worker will serve this module's siblings too.
        return not resident or settings.lookup("TURBO_MODE", variables).lower() == "fork"
    except (Cold, Failure, settings.Invalid, OSError, wire.ProtocolError):
        return False


def _is_worthwhile(python: str, variables: dict[str, str]) -> bool:
    if not run.CLIENT or not os.access(python, os.X_OK):
        return False
    if os.path.basename(python) == "turbo-client" or os.path.samefile(python, run.CLIENT):
        return False
    # The only worker is the task's, and with no TTL the daemon would leave before the task came.
    ttl = settings.lookup("TURBO_TTL", variables).rstrip("hms")
    return settings.lookup("TURBO_MAX_WORKERS", variables) != "1" and ttl != "0"
