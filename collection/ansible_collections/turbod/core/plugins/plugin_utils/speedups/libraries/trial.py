"""Finds out, in forks that are thrown away, which libraries the controller may import for its tasks.

A library qualifies if the recorder has no objection to its import, and a task that never imports
it could not tell. What it read is kept, so that each task can check it.
"""

from __future__ import annotations

import gc
import importlib
import itertools
import marshal
import os
import signal
import sys
import tempfile
import time
import warnings
import zlib
from typing import Any, Callable, NamedTuple, NoReturn

from ...core import process
from ...shared import recorder, second_load, stamps
from ...shared.entries import key_of
from ...shared.extensions import is_stdlib
from ...shared.recorder import Read, Recorder, state
from .handover import is_ansible, top

_EDITION = 7  # raised with each new reason to refuse, so that kept verdicts lapse
_TIMEOUT = 60  # seconds, for one try
_MAX_TRIES = 16
_OF_ENVIRONMENT = (recorder.VARIABLE, recorder.ENVIRONMENT)
_STAMPED = (recorder.CONTENT, recorder.LISTING, recorder.MODULES)  # a path's stamp covers these
_WATCHING = ("sys.addaudithook", "sys.settrace", "sys.setprofile")
_YAML_TABLES = ("_constructors", "_representers", "_resolvers")


class Verdict(NamedTuple):
    """It goes into the cache, and so holds no value that was read."""

    names: list[str]  # the modules that may be imported
    refused: dict[str, str]  # why each other package may not
    reads: dict[Read, str]  # each with a digest of its answer, unless it is of the environment
    variables: int  # one short checksum for those
    beside: set[str]  # the packages that were imported already, and so were not judged

    def applies(self) -> bool:
        """Reports whether another trial in this process would find the same."""
        same = self.beside <= _packages() and self.variables == _checksum_of_variables(self.reads)
        return same and self.reads_hold()

    def reads_hold(self) -> bool:
        """Leaves out the environment."""
        return _hold(self.reads)

    def watch(self) -> Callable[[], bool]:
        """Returns a reads_hold for each task, which lists and digests only if a stamp has changed."""
        paths = sorted({subject for kind, subject in self.reads if kind in _STAMPED})
        others = {read: digest for read, digest in self.reads.items() if read[0] not in _STAMPED}
        then = list(map(stamps.of_file, paths))
        if not self.reads_hold():
            return self.reads_hold
        return lambda: _hold(others if list(map(stamps.of_file, paths)) == then else self.reads)


def _hold(reads: dict[Read, str]) -> bool:
    return all(key_of(recorder.answer(read)) == digest for read, digest in reads.items() if digest)


def conditions() -> object:
    """Returns what a verdict depends on, besides what it records."""
    return _EDITION, sys.version, sys.path, os.getcwd(), second_load.copies_may_run()


def judge(names: list[str]) -> Verdict:
    """Tries the imports again without each package that is refused. Call it in a fork."""
    refused: dict[str, str] = {}
    reads: dict[Read, str] = {}
    one_by_one = False
    for _ in range(_MAX_TRIES):
        answer = _try([name for name in names if top(name) not in refused], one_by_one)
        reads = {**answer.get("reads", {}), **reads}
        if "why" not in answer:
            break
        if answer["package"]:
            refused[answer["package"]] = answer["why"]
        elif one_by_one:
            break
        else:
            one_by_one = True
    variables = _checksum_of_variables(reads)
    return Verdict(answer.get("names", []), refused, reads, variables, _packages())


def _checksum_of_variables(reads: dict[Read, str]) -> int:
    """Enough to notice a change, and too little to give a value away."""
    names = [name for kind, name in reads if kind == recorder.VARIABLE]
    if (recorder.ENVIRONMENT, None) in reads:
        names = list(os.environ)
    values = [(name, os.environ.get(name)) for name in sorted(names)]
    return zlib.crc32(ascii(values).encode()) & 0xFFFF


def _file_of(module: object) -> str:
    path = getattr(module, "__dict__", {}).get("__file__")
    return "".join(path) if isinstance(path, str) else ""


def _packages() -> set[str]:
    files = {
        name: _file_of(module) for name, module in list(sys.modules.items()) if "." not in name
    }
    return {name for name, path in files.items() if path and not is_stdlib(path)}


def _try(names: list[str], one_by_one: bool) -> dict[str, Any]:
    with tempfile.TemporaryFile() as answer, tempfile.TemporaryFile() as output:
        pid = os.fork()
        if not pid:
            try:
                for fd in (1, 2):
                    os.dup2(output.fileno(), fd)
                _Trial(answer.fileno()).run(names, one_by_one)
            finally:
                os._exit(0)
        signal.signal(signal.SIGALRM, lambda *_: os.kill(pid, signal.SIGKILL))
        signal.alarm(_TIMEOUT)
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        signal.alarm(0)
        os.waitpid(pid, 0)
        text = answer.read()
    return marshal.loads(text) if text else {"package": "", "why": ""}


class _Trial:
    """One try, which ends its process at the first fault, and before the deed if the recorder sees it."""

    def __init__(self, answer: int) -> None:
        self._answer = answer
        self._package = ""
        self._before, self._searched = set(sys.modules), set(sys.path_importer_cache)
        self._checked: set[str] = set()
        self._put: dict[bytes, bytes | None] = {}
        self._record = Recorder(per_call=lambda _: True, abort=self._refuse)

    def run(self, names: list[str], one_by_one: bool) -> NoReturn:
        gc.disable()
        sys.addaudithook(self._audit)
        process.on_display(lambda: self._refuse("shows a message"))
        before, bindings = _snapshot(), _bindings()
        imported, filters = [], list(warnings.filters)
        for self._package, members in itertools.groupby(names, top):
            self._say(package=self._package, why="ends the process, or never finishes")
            with self._record:
                imported += [name for name in members if self._import(name)]
            # A task may import the next package without this one, which must not silence it.
            warnings.filters[:] = [  # type: ignore[index]
                item for item in warnings.filters if item[0] != "ignore" or item in filters
            ]
            fault = self._record.objection or state.difference(before, _snapshot())
            if fault:
                self._refuse(fault)
            if any(os.environb.get(name) != value for name, value in self._put.items()):
                self._refuse("changes the environment")
            if any(map(is_ansible, sys.modules.keys() - self._before)):
                self._refuse("imports parts of Ansible")
            self._check_extensions()
            if one_by_one:
                self._check_objects(bindings)
        self._package = ""
        self._check_objects(bindings)
        self._end(names=imported)

    def _import(self, name: str) -> bool:
        try:
            importlib.import_module(name)
        except BaseException as error:
            if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
                return False  # the task found it some other way
            self._refuse(f"raises {type(error).__name__}")
        return True

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("os.putenv", "os.unsetenv"):  # which os.environ need not show
            self._put[arguments[0]] = (*arguments, None)[1]
        if event in _WATCHING and sys._getframe(1).f_globals.get("__name__") != Recorder.__module__:
            self._refuse("watches the interpreter")

    def _check_extensions(self) -> None:
        """A task that has changed a variable must be able to load each afresh."""
        for name in sys.modules.keys() - self._before - self._checked:
            self._checked.add(name)
            why = second_load.obstacle(name, _file_of(sys.modules[name]))
            if why:
                self._refuse(why)

    def _check_objects(self, bindings: list[tuple[str, Any, dict[Any, Any]]]) -> None:
        for owner, live, then in bindings:
            for name, value in then.items():
                if callable(value) and live.get(name) is not value:
                    self._refuse(f"replaces {owner}.{name}")
            if owner.endswith(_YAML_TABLES) and len(live) != len(then):
                self._refuse(f"adds to {owner}")

    def _say(self, **fields: Any) -> None:
        """Replaces the answer, since any import may end the process."""
        os.pwrite(self._answer, marshal.dumps(fields), 0)

    def _refuse(self, why: str) -> NoReturn:
        self._end(package=self._package, why=why)

    def _end(self, **fields: Any) -> NoReturn:
        Recorder.active = None
        try:
            self._say(reads=self._reads(), **fields)
        finally:
            os._exit(0)

    def _reads(self) -> dict[Read, str]:
        """Adds to the record what the import system looked at, and drops the standard library."""
        found = {(recorder.MODULES, os.path.abspath(entry)) for entry in sys.path}
        searched = sys.path_importer_cache.keys() - self._searched
        found.update((recorder.MODULES, os.path.abspath(entry)) for entry in searched)
        for file in (_file_of(sys.modules[name]) for name in sys.modules.keys() - self._before):
            if file:
                found |= {(recorder.CONTENT, file), (recorder.MODULES, os.path.dirname(file))}
        reads = {**{read: recorder.answer(read) for read in found}, **self._record.reads}
        return {
            (kind, subject): "" if kind in _OF_ENVIRONMENT else key_of(answer)
            for (kind, subject), answer in reads.items()
            if kind not in recorder.PATHS or not is_stdlib(subject + "/")
        }


def _snapshot() -> dict[str, object]:
    return {
        **state.hazards(),
        **state.traces(),
        "changes the environment": (dict(os.environ), time.tzname),
        "changes sys.path": list(sys.path),
    }


def _bindings() -> list[tuple[str, Any, dict[Any, Any]]]:
    """Returns the namespaces of what is imported already, each with a copy, to show a patch."""
    spaces = {}
    for name, module in list(sys.modules.items()):
        space = getattr(module, "__dict__", {})
        spaces[id(space)] = name, space
        for value in list(space.values()):
            if issubclass(type(value), type) and vars(value).get("__module__") == name:
                spaces[id(value)] = f"{name}.{value.__name__}", vars(value)
                if top(name) == "yaml":  # Ansible's own parser inherits these tables
                    for field, table in vars(value).items():
                        if field.endswith(_YAML_TABLES):
                            spaces[id(table)] = f"{name}.{value.__name__}.{field}", table
    return [(name, space, dict(space)) for name, space in spaces.values()]
