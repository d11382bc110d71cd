"""Says what a command from an action plugin is: a module call, a chore, or something else.

This is pure: it looks at no file, process or setting, so it serves every transport.
"""

from __future__ import annotations

import os
import re
from typing import Any, Callable, NamedTuple, Optional, Union

from . import ansiballz, chores, shell_line
from .shell_line import Command, ShellLine

_PAYLOAD_PATH = re.compile(r"""/[^\s'"]*/AnsiballZ_[\w.-]+""")


class ModuleCall(NamedTuple):
    """A command that runs a payload, in a form that we understand to the letter."""

    line: ShellLine
    command: Command  # inside any become wrapper
    argv: list[str]  # the interpreter and its arguments, without a leading /usr/bin/env
    payload: bytes
    path: str  # the payload's on the host; empty if it comes on stdin
    is_async: bool
    become: bool

    @property
    def variables(self) -> dict[str, str]:
        return self.command.variables


class OddCall(NamedTuple):
    """A command that runs a payload, in a form that only the shell can be trusted with."""

    payload: bytes
    variables: dict[str, str]
    code: str
    reason: str


Work = Union[ModuleCall, OddCall, chores.Chore, None]
ReadPayload = Callable[[str], Optional[bytes]]


def classify(
    text: Any, stdin: bytes | None, sudoable: bool, become_marker: str, read_payload: ReadPayload
) -> Work:
    """read_payload returns the payload that Ansible has put at a path on the host, if any."""
    if not isinstance(text, str):
        return None
    line = ShellLine.parse(text)
    if not sudoable:  # modules never run this way, though chmod and setfacl name them
        return chores.parse(line.script) if line else None
    if stdin and not ansiballz.is_payload(stdin):
        return None

    script = line.script if line else ""
    become = bool(become_marker) and become_marker in script
    if become:
        script = shell_line.inside_become(script, become_marker)
    command = Command.parse(script)
    if line is None or command is None:
        payload = stdin or _first_payload(_PAYLOAD_PATH.findall(text), read_payload)[1]
        if payload is None:
            return None
        variables = shell_line.guess_settings(text)
        return OddCall(
            payload, variables, "unusual_command", "the shell command has an unusual form"
        )

    argv = command.argv
    if argv[0] == "/usr/bin/env" and len(argv) > 1 and argv[1].startswith("python"):
        argv = argv[1:]
    is_async = len(argv) > 5 and os.path.basename(argv[1]) == "async_wrapper.py"
    paths = argv[4:6] if is_async else argv[-1:]
    path, payload = ("", stdin) if stdin else _first_payload(paths, read_payload)
    if payload is None or not (stdin or ansiballz.is_run_by(payload, command.argv[0])):
        return None
    if not is_async and len(argv) != (1 if stdin else 2):
        reason = "the interpreter has arguments"
        return OddCall(payload, command.variables, "interpreter_arguments", reason)
    return ModuleCall(line, command, argv, payload, path, is_async, become)


def _first_payload(paths: list[str], read_payload: ReadPayload) -> tuple[str, bytes | None]:
    for path in paths:
        payload = read_payload(path) if os.path.isabs(path) and "/AnsiballZ_" in path else None
        if payload:
            return path, payload
    return "", None
