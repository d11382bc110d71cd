"""One controller's use of the cache and of work done ahead, from its start to its exit."""

from __future__ import annotations

import atexit
import contextlib
import multiprocessing.util
import os
import sys
from typing import Any, Callable, Iterable

from . import ahead, bytecode, core, libraries, payloads, plan
from .ahead import Destination
from .background import Background, Mailbox
from .plan import PLAIN_PLACE, Step
from .plugin_docs import PluginDocs
from .store import HISTORY, Store, key_of

_RUNS_NOTHING = ("syntax", "listhosts", "listtasks", "listtags")
_MAX_HISTORY = 64  # modules

# The first item of a message from a task's fork.
_RAN, _IMPORTED, _PARSED, _ASKED_BOTOCORE = range(4)


class Run:
    """Made in the main process before the playbook is read. Each task's fork has a copy."""

    def __init__(
        self, cache_dir: str, offer: ahead.Offer, refuse: Callable[[str, str], None]
    ) -> None:
        self._pid = os.getpid()
        self._offer = offer
        self._store = Store(cache_dir, os.path.join(core.run_directory(), "turbod"))
        self._background = Background()
        self._preloader = libraries.Preloader(self._store, self._background, refuse)
        self._docs = PluginDocs()
        self._from_tasks = Mailbox()
        self._to_worker: Mailbox | None = None
        self._play: Any = None
        self._files: set[str] = set()  # those whose tasks the worker knows of

        self._history_key = _command_key()
        self._history = self._store.read_json(HISTORY, self._history_key) or {}
        self._ran: dict[str, list[str]] = {}  # a Python and a directory, by module

        self._task = ""
        self._place = plan.UNKNOWN_PLACE
        self._first_use = ""  # in a fork: the module whose payload it has just built

    def start(self) -> None:
        payloads.install(self._store, self._building)
        bytecode.install(self._store)
        multiprocessing.util.register_after_fork(self, Run._task_forked)
        atexit.register(self._finish)
        for task, names in self._history.get("libraries", ()):
            self._preloader.expect(task, names)
        if not any(map(core.option, _RUNS_NOTHING)):
            self._start_worker(self._before_any_play)

    def _before_any_play(self, worker: ahead.Worker) -> None:
        worker.add(self._last_run(worker))
        # Any payload will do to parse the helpers that all of them have.
        worker.add([Step(core.option("module_name") or "ansible.legacy.ping")])

    def _last_run(self, worker: ahead.Worker) -> Iterable[Step]:
        if _is_selective():
            return
        for module, (python, cwd) in self._history.get("modules", {}).items():
            place = hash((python, cwd))
            worker.destinations[place] = Destination(python, {}, cwd)
            yield Step(module, (), place, True)

    def play_starts(self, play: Any) -> None:
        if self._play is not None and play._uuid == self._play._uuid:
            return  # another batch of its hosts
        self._play, self._files = play, set()

        def prepare(worker: ahead.Worker) -> None:
            worker.add(self._last_run(worker))
            with contextlib.suppress(Exception):
                python = core.local_python(play)
                if python:
                    worker.destinations[PLAIN_PLACE] = Destination(
                        python, {}, core.base_directory(play)
                    )
            worker.add(plan.of_play(play, _is_selective()))

        self._start_worker(prepare)

    def _start_worker(self, prepare: Callable[[ahead.Worker], None]) -> None:
        """Each play gets a new one, since its roles add to the search paths."""
        if self._to_worker:
            self._to_worker.send(ahead.STOP)
            self._to_worker.close()
        mailbox = self._to_worker = Mailbox()

        def work() -> None:
            worker = ahead.Worker(self._store, mailbox, self._offer, self._play)
            prepare(worker)
            worker.run()

        self._background.start(work, keep=mailbox.descriptors())

    def task_starts(self, task: Any) -> None:
        self._read_messages()
        self._task, self._place = key_of("".join(task.get_path())), plan.place_of(task)
        self._preloader.before_task(self._task)
        path = core.task_file(task)
        if path not in self._files and self._to_worker and core.is_included(task):
            self._files.add(path)
            parent = plan.step_of(task)._replace(certain=not _is_selective())
            self._to_worker.send(ahead.INCLUDED, path, tuple(parent))

    def _read_messages(self, more_tasks: bool = True) -> None:
        for kind, *rest in self._from_tasks.receive():
            if kind == _IMPORTED:
                self._preloader.used(*rest)
            elif kind == _PARSED:
                self._docs.learn(*rest)
            elif kind == _ASKED_BOTOCORE:
                if self._preloader.botocore and more_tasks:
                    self._preloader.botocore.answer(*rest)
            elif len(self._ran) < _MAX_HISTORY:
                self._ran.setdefault(rest[0], rest[1])

    def _finish(self) -> None:
        if os.getpid() != self._pid:
            return
        with contextlib.suppress(Exception):
            self._background.stop()
            self._read_messages(more_tasks=False)
            history = {"modules": self._ran, "libraries": self._preloader.worth_keeping()}
            if (
                self._play is not None
                and history != self._history
                and (self._history or any(history.values()))
            ):
                self._store.write_json(HISTORY, self._history_key, history)

    # The rest runs in a task's fork.

    def _task_forked(self) -> None:
        self._docs.in_task = True
        multiprocessing.util.Finalize(None, self._task_ends, (len(sys.modules),), exitpriority=100)

    def _task_ends(self, modules_before: int) -> None:
        with contextlib.suppress(Exception):
            report = self._preloader.report(modules_before)
            if any(report):
                self._from_tasks.send(_IMPORTED, self._task, *report)
            for parsed in self._docs.learnt:
                self._from_tasks.send(_PARSED, parsed)
            if self._preloader.botocore and self._preloader.botocore.unanswered:
                self._from_tasks.send(_ASKED_BOTOCORE, self._preloader.botocore.unanswered)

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
        if not destination.variables:
            self._from_tasks.send(_RAN, module, [destination.python, destination.cwd])


def _command_key() -> str:
    """Tells one playbook, or one ad hoc module on one pattern, from another."""
    arguments = core.option("args") or ()
    if core.option("module_name"):
        return key_of(sys.executable, core.option("module_name"), arguments)
    return key_of(sys.executable, [os.path.abspath(path) for path in arguments])


def _is_selective() -> bool:
    tags = tuple(core.option("tags") or ("all",))
    return tags != ("all",) or any(map(core.option, ("skip_tags", "start_at_task", "step")))
