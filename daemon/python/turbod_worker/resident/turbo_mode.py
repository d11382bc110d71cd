"""Runs a module that may use AnsibleTurboModule: its body once, and its main() for each call."""

from __future__ import annotations

import re
import sys
from types import CodeType, CoroutineType
from typing import Any

from .. import core, event_loop
from ..call import bytecode, import_effects
from ..call.importer import IMPORTER
from ..payload import TURBO_MODULE

_GUARD = re.compile(rb"""^if __name__ == ['"]__main__['"]:""", re.MULTILINE)

resident = False  # set by the adapter
_kept: dict[str, tuple[bytes, dict[str, Any]]] = {}  # each module's source and globals, by file


def in_use() -> bool:
    """A payload holds the class even if a setting keeps it from being imported, so look, don't read."""
    return TURBO_MODULE in sys.modules


def enter(names: dict[str, Any]) -> None:
    """Run the current payload's module, given the globals that runpy made for it."""
    try:
        _run(names, names[core.MODULE_NAME].replace(".", "/") + ".py")
    except Exception as error:
        if in_use():
            sys.modules[TURBO_MODULE].conclude(error)
        raise
    finally:
        if in_use():
            vars(sys.modules[TURBO_MODULE])["current"] = None


def _run(names: dict[str, Any], file: str) -> None:
    source = IMPORTER.files[file]
    if file in _kept and _kept[file][0] == source:
        _call_main(_kept[file][1])
        return
    parts = _split(source, file) if resident else None
    if parts is None:
        exec(IMPORTER.code(file), names)
        return

    _kept.pop(file, None)
    import_effects.forget(file)
    with import_effects.recording(file):
        exec(parts[0], names)
    try:
        if in_use() and "main" in names:
            _call_main(names)
        else:
            exec(parts[1], names)
    finally:
        if in_use() and "main" in names:
            _kept[file] = source, names
        else:
            import_effects.forget(file)  # the next call runs the body itself


def _split(source: bytes, file: str) -> tuple[CodeType, CodeType] | None:
    """Compile the module's body and its __main__ block apart. Return None if it has no such block."""
    starts = [match.start() for match in _GUARD.finditer(source)]
    if not starts:
        return None
    body = source[: starts[-1]]
    block = b"\n" * body.count(b"\n") + source[len(body) :]
    path, cache = f"{IMPORTER.root}/{file}", IMPORTER.bytecode_dir
    try:
        return bytecode.compiled(body, path, cache), bytecode.compiled(block, path, cache)
    except SyntaxError:  # the match lay in a string, or the module is broken and will say so
        return None


def _call_main(names: dict[str, Any]) -> None:
    sys.modules[TURBO_MODULE].AnsibleTurboModule.embedded_in_server = True
    outcome = names["main"]()
    if isinstance(outcome, CoroutineType):
        event_loop.lend().run_until_complete(outcome)
