"""Puts a payload in the helper's warming queue (controller/warming.go). No task ever runs it.

The first of a command is also kept, for `turbod run` to queue while Ansible next starts.
"""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any

from ...client import helper, run, settings, wire
from ...client.errors import Cold
from ...command import environment
from ...core import builder
from ...store import BYTECODE, FIRST, Store
from ..unit import LocalCall

_CLOCK_STEP_NS = 20 * 10**6  # a file's change time can lag by this much


def request(store: Store, destination: LocalCall, built: builder.Built) -> None:
    """Does not wait for the warm-up. Any trouble is left for the task to meet and explain."""
    python, variables, cwd = destination
    with contextlib.suppress(Cold, settings.Invalid, OSError):
        chosen = settings.Settings.of(variables)
        env = environment.foreseen(python, variables, cwd)
        if env is None or chosen.off or not _is_real_python(python):
            return
        if chosen.runtime_dir:  # it may be relative to the task's directory
            env[b"TURBO_RUNTIME_DIR"] = os.fsencode(os.path.join(cwd, chosen.runtime_dir))
        entries, compiled = list(map(b"=".join, env.items())), store.lend(BYTECODE)
        frame = _frame(destination, built, env=entries, run=helper.run_name(), compiled=compiled)
        with helper.connect() as sock:
            helper.send(sock, frame)
        key = run.HANDOVER.get("command_key")
        if key and not variables and store.claim(key):  # an environment is never kept
            made = built.at - _CLOCK_STEP_NS
            store.write(FIRST, key, _frame(destination, built, sources=_sources(built), made=made))


def _frame(destination: LocalCall, built: builder.Built, **fields: Any) -> bytes:
    body = wire.pack({"python": destination.python, "cwd": destination.cwd, **fields})
    return wire.frame(wire.WARM_UP, body, len(built.payload)) + built.payload


def _is_real_python(python: str) -> bool:
    return bool(run.CLIENT) and os.access(python, os.X_OK) and not run.is_client(python)


def _sources(built: builder.Built) -> list[str]:
    """Building has loaded every collection that the payload draws on."""
    prefix = "ansible_collections."
    loaded = [
        name for name in list(sys.modules) if name.startswith(prefix) and name.count(".") == 2
    ]
    found = filter(None, (builder.collection_module_utils(name[len(prefix) :]) for name in loaded))
    return [
        built.path,
        *builder.module_utils_paths(),
        *(path for path, _ in found if os.path.isdir(path)),
    ]
