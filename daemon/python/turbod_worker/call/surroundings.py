"""Takes on a caller's environment, directory, umask, OOM score and signal mask."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import tempfile
import time
from typing import Any, Dict, Iterator, Optional

from .. import native
from ..shared.recorder.reads import environ
from . import oom
from .importer import IMPORTER

_Changes = Dict[bytes, Optional[bytes]]  # None removes a variable

OS_ENVIRON = os.environ  # a module may put another object in its place

_at_start: _Changes = {}  # what Python's start did to the environment
_by_imports: _Changes = {}  # and the zygotes' imports after it
_hidden: _Changes = {}  # what those did behind os.environ's back, which only children see
_block = b""  # the environment that this process last took on, as the daemon sent it
_entered: dict[bytes, bytes] = {}


def begin(block: bytes) -> list[str]:
    """Call in a base, with the environment that it was given. Return the names that its start changed."""
    global _block
    _block = block
    _at_start.update(_changes(parse(block), environ))
    _hidden.update(_changes(environ, native.environment() or environ))
    return [os.fsdecode(name) for name in (*_at_start, *_hidden)]


def parse(block: bytes) -> dict[bytes, bytes]:
    found: dict[bytes, bytes] = {}
    for entry in block.split(b"\0")[:-1]:
        name, _, value = entry.partition(b"=")
        found.setdefault(name, value)
    return found


def enter(fields: dict[str, Any], directory: int, again: bool = False) -> None:
    """A worker that enters again starts from the caller's environment alone: import effects add the rest."""
    global _block, _entered
    try:
        os.fchdir(directory)
    except PermissionError:
        # After become, a task can sit in a directory that it may not enter. This one is as useless to it.
        os.chdir(os.path.join(IMPORTER.home, "unreadable"))
    os.umask(fields["umask"])
    oom.as_caller(fields["oom_score"])
    signal.pthread_sigmask(signal.SIG_SETMASK, signals_in(fields["blocked"]))
    block = bytes.fromhex(fields["env"])
    if again or block != _block:
        _block = block
        set_environment(_applied(parse(block), _at_start, {} if again else _by_imports))
    if again:
        time.tzset()
    _entered = dict(environ)
    _renew_standard_library()


def signals_in(bits: int) -> list[int]:
    return [number + 1 for number in range(bits.bit_length()) if bits >> number & 1]


def set_environment(variables: dict[bytes, bytes]) -> None:
    if not native.clear_environment():
        for name in environ:
            os.unsetenv(name)
    environ.clear()
    environ.update(variables)
    for name, value in _applied(variables, _hidden).items():
        os.putenv(name, value)


def environment_changed() -> bool:
    """Report whether code has changed a variable since this process entered its surroundings."""
    expected = _applied(_entered, _hidden)  # a bare os.putenv shows only to native code
    return environ != _entered or (native.environment() or expected) != expected


def now() -> object:
    """Return what decides where an import looks and what it reads. Imports under other surroundings teach nothing."""
    return dict(environ), search_path()


def search_path() -> list[str]:
    return [entry for entry in sys.path if entry != IMPORTER.root]


@contextlib.contextmanager
def keeping_changes(names: set[str]) -> Iterator[None]:
    """What the block does to the environment is done again for each call. The names are added to names."""
    before, hidden_before = dict(environ), native.environment()
    try:
        yield
    finally:
        changes = _changes(before, environ)
        hidden = dict(_changes(hidden_before, native.environment()).items() - changes.items())
        _by_imports.update(changes)
        for name in changes:
            _hidden.pop(name, None)
        _hidden.update(hidden)
        names.update(map(os.fsdecode, (*changes, *hidden)))


def _changes(before: dict[bytes, bytes], after: dict[bytes, bytes]) -> _Changes:
    changes: _Changes = {name: value for name, value in after.items() if before.get(name) != value}
    changes.update(dict.fromkeys(before.keys() - after.keys()))
    return changes


def _applied(variables: dict[bytes, bytes], *layers: _Changes) -> dict[bytes, bytes]:
    merged: _Changes = dict(variables)
    for layer in layers:
        merged.update(layer)
    return {name: value for name, value in merged.items() if value is not None}


def _renew_standard_library() -> None:
    """These modules keep what they learned as they loaded, or were first asked. The recorder excuses that."""
    tempfile.tempdir = None
    module: Any = sys.modules.get("platform")
    known = getattr(module, "_uname_cache", None)
    if known is not None and known.node != os.uname().nodename:
        module._uname_cache = None
    module = sys.modules.get("multiprocessing.process")
    if module is not None:
        module.ORIGINAL_DIR = None
        with contextlib.suppress(OSError):
            module.ORIGINAL_DIR = os.getcwd()
        module.current_process().authkey = os.urandom(32)
    module = sys.modules.get("wsgiref.handlers")
    if module is not None:
        module.BaseHandler.os_environ = module.read_environ()
