"""The environment and signals that a module would have had after Ansible's two shells.

Shells differ in what they add and drop, so the real ones are asked, once in the controller.
"""

from __future__ import annotations

import os
import re
import subprocess

import ansible.constants as C

from ..client import run
from .classify import ModuleCall
from .shell_line import SLEEP, Command, ShellLine

_PROBE = "/bin/cat /proc/self/environ /proc/self/status"
_BLOCKED = re.compile(rb"\nSigBlk:\s*([0-9a-f]+)")
# Assignments to these are not simply passed on by every shell.
_SPECIAL = re.compile(r"BASH.*|E?UID|GROUPS|PPID|SHELLOPTS|SHLVL|OPTIND|LINENO|RANDOM|SECONDS|_")

_asked_under: dict[bytes, bytes] = {}
_answers: dict[tuple[str, str], dict[bytes, bytes] | None] = {}
_keeps_mask: dict[str, bool] = {}  # by shell: whether it passes blocked signals on


def run_in_shell(text: str) -> subprocess.CompletedProcess[bytes]:
    """Runs a command line as the builtin `local` plugin would, but logs nothing."""
    shell = C.DEFAULT_EXECUTABLE.split()[0]
    return subprocess.run(text, shell=True, executable=shell, input=b"", capture_output=True)


def is_special(name: str) -> bool:
    return bool(_SPECIAL.fullmatch(name))


def _ask(line: ShellLine) -> dict[bytes, bytes] | None:
    try:
        done = run_in_shell(line.running(_PROBE))
    except (OSError, IndexError):
        return None
    *entries, status = done.stdout.split(b"\0")
    if done.returncode or done.stderr or not status.startswith(b"Name:"):
        return None  # the shell had something to say
    blocked = _BLOCKED.search(status)
    _keeps_mask[line.shell] = bool(blocked and int(blocked[1], 16))
    return {name: value for name, _, value in (entry.partition(b"=") for entry in entries)}


def unblocks_signals(line: ShellLine) -> bool:
    return not _keeps_mask.get(line.shell)


def _inherited(line: ShellLine) -> dict[bytes, bytes] | None:
    # The public mapping decodes every entry, which costs more than all the rest of this file.
    current = getattr(os.environb, "_data", os.environb)
    if current != _asked_under:
        _answers.clear()
        _asked_under.clear()
        _asked_under.update(current)
    key = line.shell, line.tail
    if key not in _answers:
        _answers[key] = _ask(line)
    return _answers[key]


def preload() -> None:
    for tail in () if run.PORTABLE else ("", SLEEP):
        _inherited(ShellLine(C.DEFAULT_EXECUTABLE, "", tail))


def _shell_pwd(cwd: str) -> bytes:
    given = os.environb.get(b"PWD", b"")
    try:
        if given.startswith(b"/") and os.path.samefile(given, cwd):
            return given
    except OSError:
        pass
    return os.fsencode(os.path.realpath(cwd))


def of(call: ModuleCall, cwd: str) -> dict[bytes, bytes] | None:
    """Returns None if only the shell can tell."""
    return _of(call.line, call.command, cwd)


def foreseen(python: str, variables: dict[str, str], cwd: str) -> dict[bytes, bytes] | None:
    """Is `of` for a call that Ansible has not made yet."""
    return _of(ShellLine(C.DEFAULT_EXECUTABLE, "", ""), Command(variables, [python]), cwd)


def _of(line: ShellLine, command: Command, cwd: str) -> dict[bytes, bytes] | None:
    if os.path.dirname(line.shell) not in ("/bin", "/usr/bin"):  # a user's wrapper may do anything
        return None
    inherited = _inherited(line)
    if inherited is None or any(map(is_special, command.variables)):
        return None
    env = dict(inherited)
    if b"PWD" in env:
        env[b"PWD"] = _shell_pwd(cwd)
    if env.get(b"_") == b"/bin/cat":
        env[b"_"] = os.fsencode(command.argv[0])
    for name, value in command.variables.items():
        env[name.encode()] = os.fsencode(value)
    return env
