"""Finds out, in forks that are thrown away, which libraries the controller may import for its tasks.

A library qualifies if importing it says nothing, changes nothing outside itself, and leaves a
process that is safe to fork. What it read is recorded, so that each task can check it.
"""

from __future__ import annotations

import _imp
import gc
import importlib
import itertools
import json
import locale
import logging
import os
import random
import signal
import socket
import sys
import tempfile
import time
import warnings
from typing import Any, Callable, NoReturn

from ...core import process
from . import extensions

_TIMEOUT = 60  # seconds, for one try
_MAX_TRIES = 16
_STANDARD = os.path.dirname(os.__file__) + os.sep
# Their native code reads the system's configuration or package database as it loads.
_STATEFUL = frozenset("apt_pkg rpm dnf libdnf libdnf5 yum portage".split())
_FORBIDDEN = {
    "starts a program": "subprocess.Popen os.system os.exec os.posix_spawn os.fork os.forkpty",
    "uses the network": "socket.connect socket.sendto socket.getaddrinfo socket.gethostbyname",
    "changes a file": "os.mkdir os.remove os.rename os.rmdir os.symlink os.link os.chmod os.utime",
    "makes a temporary file": "tempfile.mkstemp tempfile.mkdtemp",
    "watches the interpreter": "sys.addaudithook sys.settrace sys.setprofile",
}
_OBJECTIONS = {event: why for why, events in _FORBIDDEN.items() for event in events.split()}
_CALLS_NATIVE = "uses native code through ctypes or cffi"  # which can read anything, unseen
_VOLATILE = {
    "reads the clock": """time time_ns localtime gmtime ctime asctime strftime
        monotonic monotonic_ns perf_counter perf_counter_ns clock_gettime clock_gettime_ns
        datetime.now datetime.utcnow datetime.today date.today""",
    "reads its process id": "getpid getppid",
    _CALLS_NATIVE: "load_library FFI.dlopen",
}
_BUILTINS = {name: why for why, names in _VOLATILE.items() for name in names.split()}
# These ask for the time or their pid, and keep nothing that a task could tell from its own.
_UNAFFECTED = (
    "/aiohttp/cookiejar.py",  # converts a constant
    "/dateutil/parser/_parser.py",  # the year only picks a century
    "/psutil/_pslinux.py",  # asks which files every process has in /proc
)
EDITION = 4  # raised with each new reason to refuse, so that kept verdicts lapse
EVERY_VARIABLE = "="  # no variable has this name


def top(name: str) -> str:
    return name.partition(".")[0]


def is_standard(path: str) -> bool:
    if path in ("built-in", "frozen") or path.startswith("<frozen"):
        return True
    return path.startswith(_STANDARD) and "-packages" + os.sep not in path


def is_ansible(name: str) -> bool:
    return top(name) in ("ansible", "ansible_collections")


def judge(names: list[str]) -> dict[str, Any]:
    """Returns the names that may be imported, what they read, and why each other package may not."""
    refused: dict[str, str] = {}
    variables: set[str] = set()
    paths: set[str] = set()
    one_by_one = False
    for _ in range(_MAX_TRIES):
        answer = _try([name for name in names if top(name) not in refused], one_by_one)
        variables.update(answer.get("variables", ()))
        paths.update(answer.get("paths", ()))
        if "why" not in answer:
            break
        if answer["package"]:
            refused[answer["package"]] = answer["why"]
        elif one_by_one:
            break
        else:
            one_by_one = True
    return {
        "names": answer.get("names", []),
        "refused": refused,
        "variables": sorted(variables),
        "paths": sorted(paths),
    }


def _try(names: list[str], one_by_one: bool) -> dict[str, Any]:
    with tempfile.TemporaryFile() as answer, tempfile.TemporaryFile() as output:
        pid = os.fork()
        if not pid:
            try:
                signal.alarm(_TIMEOUT)
                for fd in (1, 2):
                    os.dup2(output.fileno(), fd)
                _Trial(answer.fileno()).run(names, one_by_one)
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
        answer.seek(0)
        # Each line but the last announces a package, in case that ends the process.
        lines = answer.read().splitlines() or [b'{"package": "", "why": ""}']
    return json.loads(lines[-1])


class _Trial:
    def __init__(self, answer: int) -> None:
        self._answer = answer
        self._package = ""
        self._variables: set[str] = set()
        self._paths = {os.path.abspath(entry) + os.sep for entry in sys.path}
        self._watching = False
        self._before = set(sys.modules)

    def run(self, names: list[str], one_by_one: bool) -> NoReturn:
        gc.disable()
        self._watch()
        state, bindings = _process_state(), _bindings()
        imported, filters = [], list(warnings.filters)
        for self._package, members in itertools.groupby(names, top):
            self._say(package=self._package, why="ends the process, or never finishes")
            self._watching = True
            imported += [name for name in members if self._import(name)]
            self._watching = False
            # A task may import the next package without this one, which must not silence it.
            warnings.filters[:] = [  # type: ignore[index]
                item for item in warnings.filters if item[0] != "ignore" or item in filters
            ]
            for why, now in _process_state().items():
                if now != state[why]:
                    self._refuse(why)
            if any(map(is_ansible, sys.modules.keys() - self._before)):
                self._refuse("imports parts of Ansible")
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

    def _check_objects(self, bindings: list[tuple[str, Any, dict[Any, Any]]]) -> None:
        for owner, live, then in bindings:
            for name, value in then.items():
                if callable(value) and live.get(name) is not value:
                    self._refuse(f"replaces {owner}.{name}")
            if owner.endswith(_YAML_TABLES) and len(live) != len(then):
                self._refuse(f"adds to {owner}")

    def _say(self, **fields: Any) -> None:
        os.write(self._answer, json.dumps(fields).encode() + b"\n")

    def _refuse(self, why: str) -> NoReturn:
        self._end(package=self._package, why=why)

    def _end(self, **fields: Any) -> NoReturn:
        self._watching = False
        for name in sys.modules.keys() - self._before:
            path = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            if isinstance(path, str):
                self._paths.update((path, os.path.dirname(path) + os.sep))
        paths = [path for path in self._paths if not is_standard(path + os.sep)]
        self._say(variables=list(self._variables), paths=paths, **fields)
        os._exit(0)

    def _watch(self) -> None:
        sys.addaudithook(self._audit)
        sys.setprofile(self._profile)
        process.on_display(lambda: self._refuse("shows a message"))
        for name in ("stat", "lstat", "access", "readlink"):
            self._spy(os, name, lambda path, *_, **__: self._note_path(path))
        self._spy(_imp, "create_dynamic", self._loads_extension)
        environ = type(os.environ)
        self._spy(environ, "__getitem__", lambda _, name: self._variables.add(os.fsdecode(name)))
        self._spy(environ, "__iter__", lambda _: self._variables.add(EVERY_VARIABLE))
        for owner, name in ((os, "urandom"), (random, "_urandom"), (random.Random, "seed")):
            self._spy(owner, name, self._drew_randomness)

    def _spy(self, owner: Any, name: str, note: Callable[..., object]) -> None:
        real = getattr(owner, name)

        def spy(*arguments: Any, **options: Any) -> Any:
            if self._watching:
                note(*arguments, **options)
            return real(*arguments, **options)

        setattr(owner, name, spy)
        for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if real in supported:
                supported.add(spy)

    def _loads_extension(self, spec: Any, *_: Any) -> None:
        standard = is_standard(spec.origin) or "/lib-dynload/" in spec.origin
        if not standard and not extensions.is_traced(spec.name):
            self._refuse(f"loads the compiled extension {spec.name}")

    def _drew_randomness(self, *_: Any, **__: Any) -> None:
        if not is_standard(_importing_file()):
            self._refuse("draws a random value, which every task would then share")

    def _profile(self, _: object, event: str, function: Any) -> None:
        if event == "c_call" and self._watching and function.__qualname__ in _BUILTINS:
            file = _importing_file()
            if not is_standard(file) and not file.endswith(_UNAFFECTED):
                self._refuse(_BUILTINS[function.__qualname__])

    def _note_path(self, path: Any, listed: bool = False) -> None:
        if not isinstance(path, int):
            path = os.path.abspath(os.fsdecode(path or ".")) + (os.sep if listed else "")
            if "__pycache__" not in path and not path.startswith(("/proc/", "/sys/", "/dev/")):
                self._paths.add(path)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """An objection ends the process before the deed."""
        if not self._watching:
            return
        if event in ("open", "os.listdir", "os.scandir"):
            writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
            if not writes:
                self._note_path(arguments[0], listed=event != "open")
            elif not isinstance(arguments[0], int) and not _is_harmless(arguments[0]):
                self._refuse("changes a file")
        elif event.startswith("ctypes.dl") and not is_standard(_importing_file()):
            self._refuse(_CALLS_NATIVE)
        elif event in _OBJECTIONS and not (arguments and _is_harmless(arguments[0])):
            self._refuse(_OBJECTIONS[event])


def _is_harmless(path: Any) -> bool:
    return isinstance(path, str) and ("__pycache__" in path or path == os.devnull)


def _importing_file() -> str:
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame.f_code.co_filename if frame else ""


def _descriptors() -> list[str]:
    return sorted(os.listdir("/dev/fd"))


def _process_state() -> dict[str, object]:
    """Returns, by the fault that a change would show, what an import must leave as it was."""
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
    umask = os.umask(0)
    os.umask(umask)
    return {
        "starts a thread": len(os.listdir("/proc/self/task")),
        "keeps a file or connection open": _descriptors(),
        "prints or warns": os.fstat(1).st_size,
        "changes the directory or umask": (os.getcwd(), umask),
        "changes the environment": (dict(os.environ), time.tzname),
        "changes sys.path": list(sys.path),
        "replaces a standard stream": (sys.stdin, sys.stdout, sys.stderr),
        "handles a signal": [signal.getsignal(number) for number in range(1, 32)],
        "sets up logging": (
            list(logging.root.handlers),
            logging.root.level,
            logging.getLoggerClass(),
        ),
        "changes the interpreter's settings": (
            sys.getrecursionlimit(),
            socket.getdefaulttimeout(),
            locale.setlocale(locale.LC_ALL),
        ),
        "draws a random value, which every task would then share": random.getstate(),
        "reads the system's package state": _STATEFUL.intersection(sys.modules),
    }


_YAML_TABLES = ("_constructors", "_representers", "_resolvers")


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
