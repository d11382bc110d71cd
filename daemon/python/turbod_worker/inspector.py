"""Checks that each import of a warm-up leaves a process that is safe to fork."""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import sys
from typing import Any

from . import inputs, native
from .importer import IMPORTER
from .imprint import raw_environ
from .leading import Import

# Libraries whose C code reads the system's configuration or package database as they load.
_STATEFUL = frozenset("apt_pkg rpm dnf libdnf libdnf5 yum portage".split())
_COMMON_SIGNALS = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGTERM,
    signal.SIGPIPE,
    signal.SIGALRM,
    signal.SIGCHLD,
)
_STATELESS_FILES = ("/dev/null", "/dev/urandom", "/dev/random")
_KEEPS_OPEN = "keeps a file or connection open"
_AUDITED = frozenset(("open", "tempfile.mkstemp", "tempfile.mkdtemp"))

# What the template's imports printed to stdout and to stderr. Each of its calls prints it again.
output = [b"", b""]


class Unsafe(Exception):
    """An import spoiled this process. The daemon forks another, and leaves that import to each call."""

    def __init__(self, name: str, why: str) -> None:
        super().__init__(name, why)
        self.name, self.why = name, why


def surroundings_now() -> object:
    """Return what decides where an import looks and what it reads. Imports under other surroundings teach nothing."""
    return dict(raw_environ()), [entry for entry in sys.path if entry != IMPORTER.root]


class Inspector:
    """Runs imports with stdout and stderr captured, and raises Unsafe for one that cannot be shared."""

    _active: Inspector | None = None
    _hooked = False

    def __init__(self, strict: bool) -> None:
        self.strict = strict
        self._objection = ""

    def __enter__(self) -> Inspector:
        self._null = os.dup(1)
        for fd in (1, 2):
            capture = native.memory_file()
            os.dup2(capture, fd)
            os.close(capture)
        self._baseline = self._measure()
        if not Inspector._hooked:  # a hook cannot be removed, so descendants share this one
            Inspector._hooked = True
            sys.addaudithook(_audit)
        Inspector._active = self
        return self

    def __exit__(self, *_: object) -> None:
        Inspector._active = None
        for fd in (1, 2):
            output[fd - 1] += os.pread(fd, os.fstat(fd).st_size, 0)
            os.dup2(self._null, fd)
        os.close(self._null)

    def attempt(self, item: Import, key: str) -> bool:
        """Return whether the import succeeded."""
        if not item.members and item.name in sys.modules:
            return True
        succeeded = True
        try:
            __import__(item.name, fromlist=item.members)
        except BaseException as error:
            # Anything but a plain absence ran some code, which the call would then run a second time.
            if not (
                isinstance(error, ModuleNotFoundError)
                and f"{item.name}.".startswith(f"{error.name}.")
            ):
                raise Unsafe(key, f"raises {type(error).__name__}") from None
            succeeded = False
        self._check(key)
        return succeeded

    def compile_module(self, fqn: str) -> None:
        name = fqn.replace(".", "/") + ".py"
        try:
            if name in IMPORTER.files:
                IMPORTER.code(name)
        except (SyntaxError, ValueError):
            pass  # the call reports it
        self._check(fqn)

    def _check(self, key: str) -> None:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        if self._objection:
            raise Unsafe(key, self._objection)
        state = self._measure()
        if state[_KEEPS_OPEN] != self._baseline[_KEEPS_OPEN]:
            _close_forgotten_files()
            state = self._measure()
        for why, now in state.items():
            if now != self._baseline[why]:
                raise Unsafe(key, why)

    def _measure(self) -> dict[str, object]:
        """Return, by the fault that it would show, everything that an import must leave as it was."""
        umask = os.umask(0)
        os.umask(umask)
        state: dict[str, object] = {
            "starts a thread": len(os.listdir("/proc/self/task")),
            _KEEPS_OPEN: _open_descriptors(),
            "leaves a child process": native.has_children(),
            "changes the directory or umask": (os.getcwd(), umask),
            "sets a timer": signal.getitimer(signal.ITIMER_REAL),
            "reads the system's package state": _STATEFUL.intersection(sys.modules),
        }
        if self.strict:
            state["prints"] = os.fstat(1).st_size, os.fstat(2).st_size
            state["changes the environment or sys.path"] = surroundings_now()
            state["replaces a standard stream"] = sys.stdin, sys.stdout, sys.stderr
            state["handles a signal"] = [signal.getsignal(number) for number in _COMMON_SIGNALS]
        return state

    def saw(self, event: str, args: tuple[Any, ...]) -> None:
        if event != "open":
            self._objection = "makes a temporary file"  # the first worker to exit would delete it
        elif not isinstance(args[0], int) and not args[2] & (os.O_WRONLY | os.O_EXCL):
            path = os.fsdecode(args[0])
            if path.startswith("<") and path.endswith(">"):
                return  # no file: Python looks for a syntax error's source under any name
            if not path.startswith("/"):
                self._objection = "reads a file in the working directory"
            elif not path.endswith(".pyc") and not path.startswith(
                ("/proc/", "/sys/", "/dev/", _home())
            ):
                inputs.note(path)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event in _AUDITED and Inspector._active is not None:
        Inspector._active.saw(event, args)


def _home() -> str:
    return os.path.dirname(IMPORTER.bytecode_dir) + "/"


def _close_forgotten_files() -> None:
    """A search for entry points opens each zip on sys.path, the payload's too, and caches it."""
    for name in ("importlib.metadata", "importlib_metadata"):
        with contextlib.suppress(KeyError, AttributeError):
            sys.modules[name].FastPath.__new__.cache_clear()
    gc.collect()


def _open_descriptors() -> set[str]:
    found = set()
    for fd in os.listdir("/proc/self/fd"):
        try:
            target = os.readlink(f"/proc/self/fd/{fd}")
        except OSError:
            continue  # the listing's own
        if target not in _STATELESS_FILES:
            found.add(target)
    return found
