"""Wraps a payload so that the Python which Ansible starts for it hands over to turbo-client.

The command line stays Ansible's own. So sudo's rules and log, passwords, async and a missing
interpreter all work as they do without us, and whatever goes wrong, that Python can still run the
payload itself. This looks at no file of the host, which may be remote.
"""

from __future__ import annotations

import os
from typing import Mapping

from ..client import wire
from . import briefing, executor

# protocol/ansiballz/stub.go knows this form.
_OPENING = b'# -*- coding: utf-8 -*-\n_TURBOD_PAYLOAD = """\\\n'
_CLOSING = b'"""  # _TURBOD_PAYLOAD\n'
_REFUSALS = {
    "client_unreachable": briefing.UNREACHABLE,
    "caller_limits": "the task's limits on memory or processes are too tight for a daemon",
    "interpreter_arguments": "the interpreter has arguments",
    "interpreter_script": "the interpreter is a launcher, which cannot hand the task to turbod",
    "python_start": "the task's Python is older than 3.8",
    "traced": "a tracer follows the task, as under sudo's log_subcmds",
}

with open(os.path.join(os.path.dirname(__file__), "stub_body.py"), "rb") as _file:
    _BODY = _file.read()


def wrap(payload: bytes, client: str, told: Mapping[str, str], strict: bool) -> bytes:
    """told is a briefing."""
    run_name = told["TURBO_RUN_NAME"]
    refusals = {
        code: (
            wire.note({"run": run_name, "kind": "cold", "code": code, "reason": reason}),
            executor.failed_result(executor.strict_message(reason)) if strict else "",
        )
        for code, reason in _REFUSALS.items()
    }
    variables = {os.fsencode(name): os.fsencode(value) for name, value in told.items()}
    arguments = os.fsencode(client), variables, "\0" + run_name.partition("/")[0], refusals
    shebang = payload[: payload.index(b"\n") + 1]  # the async wrapper reads it
    literal = payload.replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    ending = f"_turbod_run(_TURBOD_PAYLOAD, *{arguments!a})\n".encode()
    return b"".join([shebang, _OPENING, literal, b"\n", _CLOSING, _BODY, ending])
