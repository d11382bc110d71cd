"""Starts the observer when ansible-playbook reads its options, which is before it asks for anything.

`turbod compare` puts this directory on PYTHONPATH. For a Python that ignores that variable, it runs
this file, with ansible-playbook's path as the first argument.
"""

from __future__ import annotations

import argparse
import importlib
import os
import runpy
import sys
import types
from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))
_parse_args = argparse.ArgumentParser.parse_args


def parse_args(self: Any, *args: Any, **kwargs: Any) -> Any:
    if self.prog != "ansible-playbook" or "ansible.cli" not in sys.modules:
        return _parse_args(self, *args, **kwargs)
    argparse.ArgumentParser.parse_args = _parse_args  # type: ignore[method-assign]
    # Under a name of its own, so that a stock run has nothing of the hook.
    package = sys.modules["turbod_observer"] = types.ModuleType("turbod_observer")
    package.__path__ = [os.path.dirname(os.path.dirname(_HERE))]
    return importlib.import_module("turbod_observer.observer.start").start(self, args[0], _HERE)


argparse.ArgumentParser.parse_args = parse_args  # type: ignore[method-assign]

if __name__ == "__main__":
    del sys.argv[0]
    if sys.path[0] == _HERE:
        sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]))
    runpy.run_path(sys.argv[0], run_name="__main__")
else:
    # The user's own takes our place. If there is none, Python expects the error.
    sys.path[:] = [path for path in sys.path if path != _HERE]
    del sys.modules[__name__]
    __import__(__name__)
