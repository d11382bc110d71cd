"""Keeps this package where no module can import or find it, and loads more of it all the same."""

from __future__ import annotations

import importlib
import os
import sys
from types import ModuleType

_PACKAGE = __name__.partition(".")[0]
_PLACE = os.path.dirname(os.path.dirname(__file__))

_hidden: dict[str, ModuleType] = {}


def hide() -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] == _PACKAGE]:
        _hidden[name] = sys.modules.pop(name)
    for path in [path for path in sys.path_importer_cache if str(path).startswith(_PLACE)]:
        del sys.path_importer_cache[path]


def load(name: str) -> ModuleType:
    if name in _hidden:
        return _hidden[name]
    if not _hidden:  # a unit test
        return importlib.import_module(name)
    sys.modules.update(_hidden)
    dont_write, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return importlib.import_module(name)
    finally:
        sys.dont_write_bytecode = dont_write
        hide()
