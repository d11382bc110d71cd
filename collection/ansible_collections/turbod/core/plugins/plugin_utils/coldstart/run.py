"""One controller's use of the cache and of work done ahead, from its start to its exit."""

from __future__ import annotations

import atexit
import contextlib
import multiprocessing.util
import os
import sys
import time
from typing import Any, Callable, Iterable

from . import ahead, bytecode, core, libraries, payloads, plan, quick_exit
from .ahead import Destination
from .background import Background, Guard, Mailbox
from .plan import PLAIN_PLACE, Step
from .plugin_docs import PluginDocs
from .store import COMPILED, HISTORY, Store, key_of

_RUNS_NOTHING = ("syntax", "listhosts", "listtasks", "listtags")
_MAX_HISTORY = 64  # modules
_MAX_FILES = 100  # included by one play

# The first item of a message from a fork.
_CALLED, _READ, _IMPORTED, _PARSED, _ASKED_BOTOCORE = range(5)

_Steps = Callable[[ahead.Worker, plan.Reader], Iterable[Step]]


class Run:
    """Made in the main process before the playbook is read. Each task's fork has a copy."""

    def __init__(
        self,
        cache_dir: str,
        offer: ahead.Offer,
        refuse: Callable[[str, str], None],
        guard: Guard,
    ) -> None:
        self._pid = os.getpid()
        self._offer = offer
        self.store = Store(cache_dir, os.path.join(core.run_directory(), "turbod"))
        self.compiled_dir, self._began = self.store.lend(COMPILED), time.time()
        self._background = Background(guard)
        self._preloader = libraries.Preloader(self.store, self._background, refuse)
        self._docs = PluginDocs()
        self._from_forks = Mailbox()
        self._to_worker: Mailbox | None = None
        self._play: Any = None
        self._files: set[str] = set()  # those whose tasks a worker has read
        self._destinations: dict[int, Destination] = {}  # by place

        self._history_key = _command_key()
        self._history = self.store.read_json(HISTORY, self._history_key) or {}
        self._ran: dict[str, list[str]] = {}  # a Python and a directory, by module

        self._task = ""
        self._place = plan.UNKNOWN_PLACE
        self._first_use = ""  # in a fork: the module whose payload it has just built

    def start(self) -> None:
        payloads.install(self.store, self._building)
        bytecode.install(self.store)
        multiprocessing.util.register_after_fork(self, Run._task_forked)
        atexit.register(self._finish)
        for task, names in self._history.get("libraries", ()):
            self._preloader.expect(task, names)
        if not any(map(core.option, _RUNS_NOTHING)):
            self._start_worker(self._first_steps, self._new_mailbox())

    def play_starts(self, play: Any) -> None:
        """Each play gets a new worker, since its roles add to the search paths."""
        if self._play is None or not core.is_same_play(play, self._play):
            self._play, self._files, self._destinations = play, set(), {}
            self._start_worker(self._play_steps, self._new_mailbox())

    def task_starts(self, task: Any) -> None:
        self._read_messages()
        self._task, self._place = key_of("".join(task.get_path())), plan.place_of(task)
        path = core.task_file(task)
        if path not in self._files and len(self._files) < _MAX_FILES and core.is_included(task):
            self._files.add(path)
            parent = plan.step_of(task)._replace(certain=not _is_selective())
            self._start_worker(lambda _, reader: reader.of_file(path, parent), None)
        self._preloader.before_task(self._task)

    def _new_mailbox(self) -> Mailbox:
        if self._to_worker:
            self._to_worker.send(ahead.STOP)
            self._to_worker.close()
        self._to_worker = Mailbox()
        return self._to_worker

    def _start_worker(self, steps: _Steps, mailbox: Mailbox | None) -> None:
        def work() -> None:
            core.separate_from_tasks()
            worker = ahead.Worker(self.store, self._offer, self._destinations)
            reader = plan.Reader(self._play)
            worker.add(steps(worker, reader))
            self._from_forks.send(_READ, reader.files)
            worker.run(mailbox)

        keep = self._from_forks.descriptors() + (mailbox.descriptors() if mailbox else [])
        self._background.start(work, keep)

    def _first_steps(self, worker: ahead.Worker, _: plan.Reader) -> Iterable[Step]:
        yield from self._last_run(worker)
        if not self._history:  # any payload will do to parse the helpers that all of them have
            yield Step(core.option("module_name") or "ansible.legacy.ping")

    def _play_steps(self, worker: ahead.Worker, reader: plan.Reader) -> Iterable[Step]:
        yield from self._last_run(worker)
        with contextlib.suppress(Exception):
            python = core.local_python(self._play)
            if python:
                worker.destinations[PLAIN_PLACE] = Destination(
                    python, {}, core.base_directory(self._play)
                )
        yield from reader.of_play(_is_selective())

    def _last_run(self, worker: ahead.Worker) -> Iterable[Step]:
        if _is_selective():
            return
        for module, (python, cwd) in self._history.get("modules", {}).items():
            place = hash((python, cwd))
            worker.destinations[place] = Destination(python, {}, cwd)
            if module not in self._ran:
                yield Step(module, (), place, True)

    def _read_messages(self, more_tasks: bool = True) -> None:
        for kind, *rest in self._from_forks.receive():
            if kind == _CALLED:
                self._called(rest[0], rest[1], Destination(*rest[2]))
            elif kind == _READ:
                self._files.update(*rest)
            elif kind == _IMPORTED:
                self._preloader.used(*rest)
            elif kind == _PARSED and more_tasks:
                self._docs.learn(*rest)
            elif kind == _ASKED_BOTOCORE and more_tasks and self._preloader.botocore:
                self._preloader.botocore.answer(*rest)

    def _called(self, module: str, place: int, destination: Destination) -> None:
        self._destinations[place] = destination
        if not destination.variables and len(self._ran) < _MAX_HISTORY:  # values are never kept
            self._ran.setdefault(module, [destination.python, destination.cwd])

    def _finish(self) -> None:
        if os.getpid() != self._pid:
            return
        with contextlib.suppress(Exception):
            self._background.stop()
            self.store.trim_lent(COMPILED, self._began)
            self._read_messages(more_tasks=False)
            history = {"modules": self._ran, "libraries": self._preloader.worth_keeping()}
            if (
                self._play is not None
                and history != self._history
                and (self._history or any(history.values()))
            ):
                self.store.write_json(HISTORY, self._history_key, history)
        for mailbox in filter(None, (self._from_forks, self._to_worker)):
            mailbox.close()
        with contextlib.suppress(Exception):
            quick_exit.prepare()

    # The rest runs in a task's fork.

    def _task_forked(self) -> None:
        self._docs.in_task = True
        multiprocessing.util.Finalize(None, self._task_ends, (len(sys.modules),), exitpriority=100)

    def _task_ends(self, modules_before: int) -> None:
        with contextlib.suppress(Exception):
            report = self._preloader.report(modules_before)
            if any(report):
                self._from_forks.send(_IMPORTED, self._task, *report)
            for parsed in self._docs.learnt:
                self._from_forks.send(_PARSED, parsed)
            if self._preloader.botocore and self._preloader.botocore.unanswered:
                self._from_forks.send(_ASKED_BOTOCORE, self._preloader.botocore.unanswered)

    def _building(self, name: str, python_name: str) -> None:
        parts = python_name.split(".")
        self._first_use = (
            ".".join(parts[1:3] + parts[5:]) if parts[0] == "ansible_collections" else name
        )

    def calling(self, destination: Destination) -> None:
        """A module call is about to go straight to a local daemon."""
        module, self._first_use = self._first_use, ""
        if not module:
            return
        if self._to_worker:
            self._to_worker.send(ahead.CALLED, self._place, tuple(destination))
        self._from_forks.send(_CALLED, module, self._place, tuple(destination))


def _command_key() -> str:
    """Tells one playbook, or one ad hoc module on one pattern, from another."""
    arguments = core.option("args") or ()
    if core.option("module_name"):
        return key_of(sys.executable, core.option("module_name"), arguments)
    return key_of(sys.executable, [os.path.abspath(path) for path in arguments])


def _is_selective() -> bool:
    tags = tuple(core.option("tags") or ("all",))
    return tags != ("all",) or any(map(core.option, ("skip_tags", "start_at_task", "step")))
