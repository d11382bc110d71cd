"""Runs the imports of a warm-up under the recorder, and checks that each leaves a process that is safe to fork."""

from __future__ import annotations

import contextlib
import gc
import os
import sys
from types import BuiltinFunctionType, ModuleType

from ..call import surroundings
from ..call.importer import IMPORTER
from ..payload import is_core, is_payload_code
from ..shared import memory_file
from ..shared.recorder import VARIABLE, Recorder, state
from . import guesses, inputs, randomness
from .leading_imports import Import

_CONTAINERS = ("ansible", "ansible.module_utils")  # Ansible writes their __init__.py

_output = [b"", b""]
_captures: list[int] = []


class Unsafe(Exception):
    """An import spoiled this process for forking. The daemon leaves that import to each call."""

    def __init__(self, name: str, why: str, failure: tuple[str, BaseException] | None = None):
        super().__init__(name, why)
        self.name, self.why = name, why
        self.failure = failure  # the module whose import raised, and what


class WrongGuess(Exception):
    """The payload would have imported differently what this process's parent imported for it."""


def printed() -> list[bytes]:
    """Return what the template's imports printed to stdout and to stderr. Each of its calls prints it again."""
    for stream, fd in enumerate(_captures):
        _output[stream] += os.pread(fd, os.fstat(fd).st_size, 0)
        os.close(fd)
    _captures.clear()
    return _output


class Inspector:
    """Captures stdout and stderr, and raises Unsafe for an import that cannot be shared.

    An import on a guess must leave no trace at all, because the calls to come may not make it.
    """

    def __init__(self, guessing: bool) -> None:
        self.guessing = guessing
        self.record = Recorder(ignore=(IMPORTER.home,), per_call=_is_helper, trace=guessing)
        self.traceless = True  # whether the imports would have passed as guesses too

    def __enter__(self) -> Inspector:
        self._null = os.dup(1)
        for fd in (1, 2):
            _captures.append(memory_file.create())
            os.dup2(_captures[-1], fd)
        self._written: set[str] = set()
        self._exit = contextlib.ExitStack()
        self._exit.enter_context(surroundings.keeping_changes(self._written))
        randomness.mark()
        self._hazards, self._traces = _hazards(), _traces()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._exit.close()
        inputs.add({**self.record.reads, **{(VARIABLE, name): None for name in self._written}})
        if failure is None:  # a spoiled process may have a thread that prints until its call starts
            printed()
            for fd in (1, 2):
                os.dup2(self._null, fd)
        os.close(self._null)

    def attempt(self, item: Import, key: str) -> bool:
        """Return whether the import succeeded."""
        if _runs_nothing(item):  # the recorder's spies cost far more to plant
            return True
        count, failure = len(sys.modules), None
        with self.record:
            try:
                __import__(item.name, fromlist=item.members)
            except BaseException as error:
                failure = error
        if guesses.wrong:
            raise WrongGuess
        # Anything but a plain absence ran some code, which the call would then run a second time.
        if failure is not None and not (
            isinstance(failure, ModuleNotFoundError)
            and f"{item.name}.".startswith(f"{failure.name}.")
        ):
            raise Unsafe(key, f"raises {type(failure).__name__}", (item.name, failure))
        if len(sys.modules) != count or self.record.objection:
            self._check(key)
        return failure is None

    def compile_module(self, fqn: str) -> None:
        name = fqn.replace(".", "/") + ".py"
        try:
            if name in IMPORTER.files:
                IMPORTER.code(name)
        except (SyntaxError, ValueError):
            pass  # the call reports it
        self._check(fqn)

    def _check(self, key: str) -> None:
        hazards = _hazards()
        if hazards[state.KEEPS_OPEN] != self._hazards[state.KEEPS_OPEN]:
            _close_forgotten_files()
            hazards = _hazards()
        fault = state.difference(self._hazards, hazards) or self.record.objection
        trace = state.difference(self._traces, _traces())
        self.traceless = self.traceless and not trace
        if fault or (trace and self.guessing):
            raise Unsafe(key, fault or trace)


def _runs_nothing(item: Import) -> bool:
    module = sys.modules.get(item.name)
    return (
        type(module) is ModuleType
        and isinstance(__import__, BuiltinFunctionType)  # or a guess may have to be checked
        and item.name.partition(".")[0] in sys.modules
        and all(name in vars(module) for name in item.members)
    )


def _is_helper(module: str) -> bool:
    return is_payload_code(module) and not is_core(module) and module not in _CONTAINERS


def _hazards() -> dict[str, object]:
    return {**state.hazards(), "draws a random value": randomness.drawn()}


def _traces() -> dict[str, object]:
    return {**state.traces(), "changes the environment or sys.path": surroundings.now()}


def _close_forgotten_files() -> None:
    """A search for entry points opens each zip on sys.path, the payload's too, and caches it."""
    for name in ("importlib.metadata", "importlib_metadata"):
        with contextlib.suppress(KeyError, AttributeError):
            sys.modules[name].FastPath.__new__.cache_clear()
    gc.collect()
