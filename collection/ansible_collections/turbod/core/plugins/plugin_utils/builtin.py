"""Ansible's own `local` plugin, loaded by path because ours may hold its module name."""

from __future__ import annotations

import importlib.util
import os
from typing import Any

import ansible.plugins.connection


def _load() -> Any:
    path = os.path.join(os.path.dirname(ansible.plugins.connection.__file__), "local.py")
    spec = importlib.util.spec_from_file_location(__name__ + "_local", path)
    if spec is None or spec.loader is None:
        raise ImportError(f"cannot load {path}")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


_module = _load()
Connection: Any = _module.Connection
DOCUMENTATION: str = _module.DOCUMENTATION
