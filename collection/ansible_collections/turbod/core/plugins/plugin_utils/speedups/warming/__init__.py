"""Builds the payloads of a play's modules beside it, and has their templates warmed before their tasks."""

from __future__ import annotations

import contextlib
import os
import socket
from typing import Any, Callable, Iterable

from ...client import helper, run, settings, wire
from ...client.errors import Cold
from ...command import environment
from ...core import builder, plays, process
from ..background import Mailbox
from ..store import COMPILED
from ..unit import LocalCall, Services, Speedup
from . import ahead, opening, plan
from .plan import PLAIN_PLACE, Step

_RUNS_NOTHING = ("syntax", "listhosts", "listtasks", "listtags")
_MAX_HISTORY = 64  # modules
_MAX_FILES = 100  # included by one play
_CALLED, _READ = range(2)  # the first item of a message

_Steps = Callable[[ahead.Worker, plan.Reader], Iterable[Step]]


class Warming(Speedup):
    name = "warming"
    needs = (builder.BUILDER, plays.PLAYS)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._to_worker: Mailbox | None = None
        self._play: Any = None
        self._files: set[str] = set()  # those whose tasks a worker has read
        self._destinations: dict[int, LocalCall] = {}  # by place
        self._history: dict[str, list[str]] = self.recall() or {}
        self._ran: dict[str, list[str]] = {}  # a Python and a directory, by module
        self._place = plan.UNKNOWN_PLACE
        self._first_use = ""  # in a fork: the module whose payload it has just built
        builder.wrap_helper_search(self._building)
        if not any(map(process.option, _RUNS_NOTHING)):
            self._start_worker(self._first_steps, self._new_mailbox())

    def play_starts(self, play: Any) -> None:
        """Each play gets a new worker, since its roles add to the search paths."""
        if self._play is None or not plays.is_same_play(play, self._play):
            self._play, self._files, self._destinations = play, set(), {}
            self._start_worker(self._play_steps, self._new_mailbox())

    def task_starts(self, task: Any) -> None:
        self._place, path = plan.place_of(task), plays.task_file(task)
        if path not in self._files and len(self._files) < _MAX_FILES and plays.is_included(task):
            self._files.add(path)
            parent = plan.step_of(task)._replace(certain=not _is_selective())
            self._start_worker(lambda _, reader: reader.of_file(path, parent), None)

    def _building(self, search: builder.HelperSearch) -> Any:
        parts = search.python_name.split(".")
        in_collection = parts[0] == "ansible_collections"
        self._first_use = ".".join(parts[1:3] + parts[5:]) if in_collection else search.module_name
        return search.run(search.archive)

    def call_starts(self, call: LocalCall, told: dict[str, str]) -> None:
        """This shows where tasks like it will go."""
        module, self._first_use = self._first_use, ""
        if module and self._to_worker:
            self._to_worker.send(ahead.CALLED, self._place, tuple(call))
            self.tell(_CALLED, module, self._place, tuple(call))

    def hear(self, *message: Any) -> None:
        if message[0] == _READ:
            self._files.update(message[1])
            return
        _, module, place, fields = message
        call = self._destinations[place] = LocalCall(*fields)
        if not call.variables and len(self._ran) < _MAX_HISTORY:  # values are never kept
            self._ran.setdefault(module, [call.python, call.cwd])

    def finish(self) -> None:
        if self._to_worker:
            self._to_worker.close()
        if self._play is not None:
            self.remember(self._ran)

    def _new_mailbox(self) -> Mailbox:
        if self._to_worker:
            self._to_worker.send(ahead.STOP)
            self._to_worker.close()
        self._to_worker = Mailbox()
        return self._to_worker

    def _start_worker(self, steps: _Steps, mailbox: Mailbox | None) -> None:
        def work() -> None:
            builder.separate_from_tasks()
            worker = ahead.Worker(self.services.store, self._offer, self._destinations)
            reader = plan.Reader(self._play)
            worker.add(steps(worker, reader))
            self.tell(_READ, reader.files)
            worker.run(mailbox)

        keep = self.services.from_forks.descriptors() + (mailbox.descriptors() if mailbox else [])
        self.services.background.start(work, keep)

    def _first_steps(self, worker: ahead.Worker, _: plan.Reader) -> Iterable[Step]:
        yield from self._last_run(worker)
        if not self._history:  # any payload will do to parse the helpers that all of them have
            yield Step(process.option("module_name") or "ansible.legacy.ping")

    def _play_steps(self, worker: ahead.Worker, reader: plan.Reader) -> Iterable[Step]:
        yield from self._last_run(worker)
        with contextlib.suppress(Exception):
            python = plays.local_python(self._play)
            if python:
                worker.destinations[PLAIN_PLACE] = LocalCall(
                    python, {}, plays.base_directory(self._play)
                )
        yield from reader.of_play(_is_selective())

    def _last_run(self, worker: ahead.Worker) -> Iterable[Step]:
        if _is_selective():
            return
        for module, (python, cwd) in self._history.items():
            place = hash((python, cwd))
            worker.destinations[place] = LocalCall(python, {}, cwd)
            if module not in self._ran:
                yield Step(module, (), place, True)

    def _offer(self, destination: LocalCall, built: builder.Built) -> None:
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
            body = wire.pack(
                {**call, "run": helper.run_name(), "compiled": self.services.store.lend(COMPILED)}
            )
            with helper.connect() as sock:
                head = wire.frame(wire.CALL, body, len(built.payload))
                sock.sendall(head + built.payload, socket.MSG_NOSIGNAL)
            if not variables:
                opening.keep(
                    self.services.store, run.HANDOVER.get("opening", ""), python, cwd, built
                )


def _is_real_python(python: str) -> bool:
    return bool(run.CLIENT) and os.access(python, os.X_OK) and not run.is_client(python)


def _is_selective() -> bool:
    tags = tuple(process.option("tags") or ("all",))
    return tags != ("all",) or any(map(process.option, ("skip_tags", "start_at_task", "step")))
