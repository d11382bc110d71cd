"""Rewrites a module call so that its shell runs turbo-client in Python's place.

That keeps become, async and whatever else only a real shell can do. It looks at no file, so the
host may be remote.
"""

from __future__ import annotations

import os
import shlex
from typing import Mapping, NamedTuple

from . import executor, settings
from .classify import ModuleCall
from .commands import Command

UNREACHABLE = "the become user cannot run turbo-client"
# What the script adds to stderr when that happens; see take_unreachable.
_MARK = "turbod-client-unreachable"


class Client(NamedTuple):
    """What a client is told. It takes the TURBO_RUN_ variables out of the module's environment."""

    path: str
    python: str  # empty to let the client choose
    run_name: str
    variables: Mapping[str, str]  # settings that the shell would not pass on


def forwarded_settings() -> dict[str, str]:
    """Returns the shell's settings, except those that name a path."""
    return {name: os.environ[name] for name in settings.FORWARDED if name in os.environ}


def async_link(call: ModuleCall) -> str | None:
    """Returns where the caller must make a symlink to the client first, if anywhere.

    Up to core 2.20 the async wrapper deletes the directory of the program that it is given.
    """
    if call.is_async and os.path.isabs(call.argv[4]):
        return os.path.join(os.path.dirname(call.argv[4]), "turbo-client")
    return None


def variables(call: ModuleCall, client: Client) -> dict[str, str]:
    """Returns what the client gets besides its shell's environment."""
    told = {"TURBO_RUN_PYTHON": client.python, "TURBO_RUN_NAME": client.run_name}
    given = {name: value for name, value in told.items() if value}
    return {**given, **client.variables, **call.variables}


def rewrite(call: ModuleCall, client: Client, strict: bool) -> str:
    """Returns the whole command line. Its user runs the call as it was if the client is out of reach."""
    warm = Command(variables(call, client), _argv(call, client)).text()

    cold = call.command.text()
    if strict:
        failure = executor.failed_result(executor.strict_message(UNREACHABLE))
        cold = f"echo {shlex.quote(failure)}; false"
    path = shlex.quote(client.path)
    script = f"if [ -x {path} ] && [ -r {path} ]; then {warm}; else echo {_MARK} >&2; {cold}; fi"
    if "/" in client.python:  # without it, Ansible explains the shell's error
        script = f"if [ ! -x {shlex.quote(client.python)} ]; then {call.command.text()}; el{script}"
    return call.line.running(call.become(script) if call.become else script)


def take_unreachable(output: bytes) -> tuple[bytes, bool]:
    """Returns a rewritten command's stderr as the original's would be, and whether it ran cold."""
    for ending in ("\n", "\r\n"):
        before, found, after = output.partition((_MARK + ending).encode())
        if found:
            return before + after, True
    return output, False


def _argv(call: ModuleCall, client: Client) -> list[str]:
    argv, link = call.argv, async_link(call)
    if link:  # WRAPPER JOB LIMIT PROGRAM ARGUMENT
        return [*argv[:4], link, argv[4], *argv[6:]]
    if call.is_async:  # from 2.21: WRAPPER JOB LIMIT KEEP MODULE PYTHON MODULE
        return [*argv[:6], client.path, argv[-1]]
    return [client.path, *argv[1:]]
