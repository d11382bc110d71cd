"""Builds the payloads of a play's modules beside it, and has them imported before their tasks.

plan.py lists the modules, prebuilder.py builds them in a fork, and warm_up.py hands each to the
helper's queue. Tasks that get the same Python and environment have the same "place". The first
call from a place shows which those are: that place's "destination".
"""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterable

from ...core import builder, plays, process
from ..background import Mailbox
from ..unit import LocalCall, Services, Speedup
from . import plan
from .plan import PLAIN_PLACE, Step
from .prebuilder import CALLED, STOP, Prebuilder

_RUNS_NOTHING = ("syntax", "listhosts", "listtasks", "listtags")
_MAX_HISTORY = 64  # modules
_MAX_FILES = 100  # included by one play
_RAN, _READ = range(2)  # the first item of a message

_Steps = Callable[[Prebuilder, plan.Reader], Iterable[Step]]


class Warming(Speedup):
    name = "warming"
    needs = (builder.BUILDER, plays.PLAYS)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._to_prebuilder: Mailbox | None = None
        self._play: Any = None
        self._files: set[str] = set()  # those whose tasks a prebuilder has read
        self._destinations: dict[int, LocalCall] = {}  # by place
        self._history: dict[str, list[str]] = self.recall() or {}
        self._ran: dict[str, list[str]] = {}  # a Python and a directory, by module
        self._place = plan.UNKNOWN_PLACE
        self._first_use = ""  # in a fork: the module whose payload it has just built
        builder.wrap_module_utils_search(self._building)
        if not any(map(process.option, _RUNS_NOTHING)):
            self._start_prebuilder(self._first_steps, self._new_mailbox())

    def play_starts(self, play: Any) -> None:
        """Each play gets a new prebuilder, since its roles add to the search paths."""
        if self._play is None or not plays.is_same_play(play, self._play):
            self._play, self._files, self._destinations = play, set(), {}
            self._start_prebuilder(self._play_steps, self._new_mailbox())

    def task_starts(self, task: Any) -> None:
        self._place, path = plan.place_of(task), plays.task_file(task)
        if path not in self._files and len(self._files) < _MAX_FILES and plays.is_included(task):
            self._files.add(path)
            parent = plan.step_of(task)._replace(certain=not _is_selective())
            self._start_prebuilder(lambda _, reader: reader.of_file(path, parent), None)

    def _building(self, search: builder.ModuleUtilsSearch) -> Any:
        parts = search.python_name.split(".")
        in_collection = parts[0] == "ansible_collections"
        self._first_use = ".".join(parts[1:3] + parts[5:]) if in_collection else search.module_name
        return search.run(search.archive)

    def call_starts(self, call: LocalCall, told: dict[str, str]) -> None:
        """This shows where tasks like it will go."""
        module, self._first_use = self._first_use, ""
        if module and self._to_prebuilder:
            self._to_prebuilder.send(CALLED, self._place, tuple(call))
            self.tell(_RAN, module, self._place, tuple(call))

    def hear(self, *message: Any) -> None:
        if message[0] == _READ:
            self._files.update(message[1])
            return
        _, module, place, fields = message
        call = self._destinations[place] = LocalCall(*fields)
        if not call.variables and len(self._ran) < _MAX_HISTORY:  # values are never kept
            self._ran.setdefault(module, [call.python, call.cwd])

    def finish(self) -> None:
        if self._to_prebuilder:
            self._to_prebuilder.close()
        if self._play is not None:
            self.remember(self._ran)

    def _new_mailbox(self) -> Mailbox:
        if self._to_prebuilder:
            self._to_prebuilder.send(STOP)
            self._to_prebuilder.close()
        self._to_prebuilder = Mailbox()
        return self._to_prebuilder

    def _start_prebuilder(self, steps: _Steps, mailbox: Mailbox | None) -> None:
        def work() -> None:
            builder.separate_from_tasks()
            prebuilder = Prebuilder(self.services.store, self._destinations)
            reader = plan.Reader(self._play)
            prebuilder.add(steps(prebuilder, reader))
            self.tell(_READ, reader.files)
            prebuilder.run(mailbox)

        keep = self.services.from_forks.descriptors() + (mailbox.descriptors() if mailbox else [])
        self.services.background.start(work, keep)

    def _first_steps(self, prebuilder: Prebuilder, _: plan.Reader) -> Iterable[Step]:
        yield from self._last_run(prebuilder)
        if not self._history:  # any payload will do to parse the module_utils that all of them have
            yield Step(process.option("module_name") or "ansible.legacy.ping")

    def _play_steps(self, prebuilder: Prebuilder, reader: plan.Reader) -> Iterable[Step]:
        yield from self._last_run(prebuilder)
        with contextlib.suppress(Exception):
            python = plays.local_python(self._play)
            if python:
                prebuilder.destinations[PLAIN_PLACE] = LocalCall(
                    python, {}, plays.base_directory(self._play)
                )
        yield from reader.of_play(_is_selective())

    def _last_run(self, prebuilder: Prebuilder) -> Iterable[Step]:
        if _is_selective():
            return
        for module, (python, cwd) in self._history.items():
            place = hash((python, cwd))
            prebuilder.destinations[place] = LocalCall(python, {}, cwd)
            if module not in self._ran:
                yield Step(module, (), place, True)


def _is_selective() -> bool:
    tags = tuple(process.option("tags") or ("all",))
    return tags != ("all",) or any(map(process.option, ("skip_tags", "start_at_task", "step")))
