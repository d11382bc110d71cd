"""All that this process's imports depended on, and those of the zygotes that it came from.

The daemon compares each call's surroundings with keys(), and watches the paths of take(). What only
Python can ask again, a worker asks before each call.
"""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any, Iterator

from ..call.importer import IMPORTER
from ..payload import is_payload_code
from ..shared import recorder
from ..shared.recorder import Read, Recorder, harmless, hooks

# A path goes to the daemon after two letters: how to watch it (see daemon/watch), and whether it was there.
_WATCH = {
    recorder.CONTENT: "c",
    recorder.EXISTENCE: "e",
    recorder.WRITTEN: "e",
    recorder.LISTING: "l",
    recorder.MODULES: "m",
}
_SEARCH, _NATIVE = "s", "n"
_FOUND, _MISSING, _UNKNOWN = "+", "-", "?"

# Why each call must repeat an import that a resident worker has made; empty if none need.
objection = ""

_keyed: set[Read] = set()
_asked: dict[Read, object] = {}
_reported_modules: set[str] = set()
_reported: set[tuple[str, str]] = set()
_unreported: list[str] = []


def origin_of(name: str) -> str | None:
    """Return where an imported module came from, without waking a lazy one."""
    try:
        origin = object.__getattribute__(sys.modules[name], "__dict__")["__spec__"].origin
    except (AttributeError, KeyError):
        return None
    return origin if isinstance(origin, str) else None


def add(reads: dict[Read, object]) -> None:
    """Take in what a recorder saw a zygote's imports read."""
    for read, found in reads.items():
        kind, subject = read
        if kind == recorder.SYSTEM:
            _asked.setdefault(read, found)
        elif kind == recorder.WRITTEN:
            _report(_WATCH[kind], subject)
        elif kind in _WATCH:
            missing = found is None or isinstance(found, str)  # or a link that leads nowhere
            _report(_WATCH[kind], subject, _MISSING if missing else _FOUND)
        else:
            _keyed.add(read)


def note(path: str) -> None:
    """Have the daemon retire this process when a file changes."""
    _report(_WATCH[recorder.CONTENT], path)


def note_search(directory: str) -> None:
    _report(_SEARCH, directory)


def keys() -> dict[str, Any]:
    """Return the parts of the caller's surroundings that a call must share with this process."""
    return {
        "variables": [name for kind, name in _keyed if kind == recorder.VARIABLE],
        "environment": (recorder.ENVIRONMENT, None) in _keyed,
        "directory": (recorder.DIRECTORY, None) in _keyed,
        "umask": (recorder.UMASK, None) in _keyed,
    }


def outdated() -> str:
    """Name a question to which the system now has another answer; empty if there is none."""
    for read, known in _asked.items():
        if recorder.answer(read) != known:
            kind, subject = read
            return ".".join(subject[0]) if kind == recorder.SYSTEM else f"the {kind}"
    return ""


def record_later_imports() -> None:
    """Call in a resident worker, whose calls import modules that the next calls then find."""
    hooks.around_loads(hooks.Patches(), _recording)


@contextlib.contextmanager
def _recording(name: str) -> Iterator[None]:
    global objection
    if Recorder.active is not None or name in sys.modules:
        yield
        return
    record = Recorder(ignore=(IMPORTER.home,))
    try:
        with record:
            yield
    finally:
        objection = objection or record.objection
        # The daemon compares the whole environment.
        for read, found in record.reads.items():
            if read[0] == recorder.CONTENT and os.path.isdir(read[1]):
                # Ansible asks who may write to the working directory. A new file there must not end a session.
                _report(_WATCH[recorder.EXISTENCE], read[1])
            elif read[0] in _WATCH:
                _report(_WATCH[read[0]], read[1])
            elif read[0] in (recorder.SYSTEM, recorder.DIRECTORY):
                _asked.setdefault(read, found)


def take() -> bytes:
    """Return the paths that are new since the last time, each ended by NUL."""
    for entry in sys.path:
        if isinstance(entry, str):
            _report(_WATCH[recorder.CONTENT] if os.path.isfile(entry) else _SEARCH, entry)
    for entry in list(sys.path_importer_cache):
        if isinstance(entry, str) and (_SEARCH, entry) not in _reported:
            _report(_WATCH[recorder.MODULES], entry)
    native_code = False
    for name in sys.modules.keys() - _reported_modules:
        _reported_modules.add(name)
        origin = origin_of(name) or ""
        if not is_payload_code(name):
            note(origin)
        native_code = native_code or origin.endswith(".so")
    if native_code or _unreported:
        _note_shared_objects()
    paths = b"".join(os.fsencode(entry) + b"\0" for entry in _unreported)
    _unreported.clear()
    return paths


def _note_shared_objects() -> None:
    with open("/proc/self/maps", "rb") as maps:
        lines = [line for line in maps.read().splitlines() if b" r-xp " in line]
    program = os.readlink("/proc/self/exe")
    for line in lines:
        path = os.fsdecode(line[line.find(b"/") :]) if b"/" in line else ""
        if not path.endswith(" (deleted)"):
            note(path)
            if path != program and not harmless.KNOWN_OBJECTS.search(path):
                _report(_NATIVE, path)


def _report(how: str, path: str, found: str = _UNKNOWN) -> None:
    if (how, path) not in _reported:
        _reported.add((how, path))
        if path.startswith("/") and not path.startswith(IMPORTER.home):
            _unreported.append(how + found + path)
