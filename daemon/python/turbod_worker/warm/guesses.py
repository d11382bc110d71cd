"""Modules that a zygote imported on a guess, because other calls had.

Cold, such a module loads only when code asks for it, and that code may first have changed a variable,
a file, its directory or sys.path. So the first request for each is checked against what its import read.
"""

from __future__ import annotations

import importlib.machinery
import sys
from typing import Iterable

from ..call import surroundings
from ..payload import is_payload_code
from ..shared import extensions, recorder, second_load
from ..shared.extensions import is_stdlib
from ..shared.recorder import Read, Recorder, hooks
from . import inputs

# Set once code has asked for a module that it would have imported differently. The daemon then
# makes no more guesses for that code.
wrong = False

_unclaimed: set[str] = set()  # imported, although nothing has asked for them yet
_needs: dict[str, set[str]] = {}
_reads: dict[str, dict[Read, object]] = {}
_search_path: list[str] = []
_guard = hooks.Patches()


def add(record: Recorder, modules: Iterable[str]) -> None:
    """Note modules that were imported under record, which traced them."""
    _search_path[:] = surroundings.search_path()
    _needs.update(record.needs)
    for name in modules:
        if is_payload_code(name):
            continue
        _unclaimed.add(name)
        reads = record.reads_by_module.get(name, {})
        if _is_stdlib(name):  # no module edits the standard library before it imports it
            reads = {read: found for read, found in reads.items() if read[0] not in recorder.PATHS}
        _reads[name] = reads


def guard() -> None:
    """Check imports from now on, unless no guess could be wrong."""
    stand_down()
    if any(_reads[name] or not _is_stdlib(name) for name in _unclaimed):
        hooks.before_imports(_guard, _claim)


def stand_down() -> None:
    _guard.undo()


def _claim(names: list[str]) -> None:
    global wrong
    if _unclaimed.isdisjoint(names):
        return
    claimed = _closure(names)
    _unclaimed.difference_update(claimed)  # now, in case the checks import anything
    moved = _moved(claimed)
    outdated = moved | {name for name in claimed if _read_differently(name)}
    # Which variables native code read cannot be seen, so any change counts.
    changed = surroundings.environment_changed()
    readers = set(filter(extensions.reads_variables, claimed if changed else outdated))
    for name in readers:
        second_load.arrange(name)
    outdated, moved = outdated | readers, moved | readers
    if outdated:
        _unclaimed.update(claimed)
        _forget(outdated, moved)
    native = changed and _native_packages(claimed)
    wrong = wrong or bool(outdated or native)


def _closure(names: Iterable[str]) -> set[str]:
    """Return the unclaimed modules that an import of names would have loaded."""
    found: set[str] = set()
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name in _unclaimed and name not in found:
            found.add(name)
            waiting.extend(_needs.get(name, ()))
            waiting.append(name.rpartition(".")[0])
    return found


def _read_differently(name: str) -> bool:
    return any(recorder.answer(read) != found for read, found in _reads[name].items())


def _moved(names: set[str]) -> set[str]:
    """Return the libraries among names that a change of sys.path may concern."""
    path = surroundings.search_path()
    if path == _search_path:
        return set()

    def place(package: str, path: list[str]) -> object:
        return getattr(importlib.machinery.PathFinder.find_spec(package, path), "origin", None)

    # Few packages with native code survive a second import, so one is spared if it is still the one found.
    staying = {
        package
        for package in _native_packages(names)
        if place(package, path) == place(package, _search_path)
    }
    return {name for name in names if not _is_stdlib(name) and _top(name) not in staying}


def _forget(outdated: set[str], even_if_native: set[str]) -> None:
    """Unload the outdated modules and the unclaimed ones that used them, so that they load afresh."""
    users = outdated
    while users:
        outdated = outdated | users
        users = {
            name
            for name in _unclaimed - outdated
            if name.rpartition(".")[0] in outdated or not outdated.isdisjoint(_needs.get(name, ()))
        }
    _unclaimed.difference_update(outdated)
    for name in outdated:
        if name in even_if_native or not _is_native(name):
            module = sys.modules.pop(name, None)
            package, _, member = name.rpartition(".")
            members = getattr(sys.modules.get(package), "__dict__", {})
            if module is not None and members.get(member) is module:
                del members[member]


def _native_packages(names: set[str]) -> set[str]:
    return {_top(name) for name in names if _is_native(name) and not _is_stdlib(name)}


def _is_native(name: str) -> bool:
    return (inputs.origin_of(name) or "").endswith(".so")


def _is_stdlib(name: str) -> bool:
    return is_stdlib(inputs.origin_of(_top(name)))


def _top(name: str) -> str:
    return name.partition(".")[0]
