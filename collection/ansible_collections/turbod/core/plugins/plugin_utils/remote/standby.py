"""Has a host start a module's session while Ansible still builds the payload; see wire.Standby.

That hides the login shell and the client's start. The session starts after everything that came
before the module has ended, so it sees what a new one would. Under become, nothing can start ahead.
"""

from __future__ import annotations

import os
import re
import shlex
from typing import Any, Mapping, NamedTuple

from ..command import environment
from ..command.classify import ModuleCall
from ..command.shell_line import ShellLine

_MAX_HANDOVER = 32 << 10
_PLAIN_SUDO = re.compile(r"sudo -H -S -n +-u root /bin/sh -c 'echo BECOME-SUCCESS-[a-z]+ ; ")
_MAX_SHORTCUT = 4096  # sudo cuts SUDO_COMMAND there


class Standby(NamedTuple):
    """What a task's next module is likely to need."""

    line: ShellLine  # with no script
    terminal: bool

    def command(self, client: str) -> str:
        return self.line.running(f"{shlex.quote(client)} --turbod-standby")

    def handover(self, call: ModuleCall, told: Mapping[str, str], text: str) -> dict[str, Any]:
        """Returns nothing if only a new session can run the call, whose whole command is text."""
        return {} if call.become or len(text) > _MAX_HANDOVER else _to_client(call, told)


def shortcut(call: ModuleCall, told: Mapping[str, str], client: str) -> dict[str, Any]:
    """Returns wire.Request's Shortcut, if the call becomes root by sudo with no password."""
    token, script = "turbod-" + os.urandom(8).hex(), call.line.script
    ending = " ".join(call.argv) + "'"
    if not _PLAIN_SUDO.match(script) or not script.endswith(" " + ending) or "\n" in script:
        return {}
    script = f"{script[: -len(ending)]}{client} --turbod-shortcut {token} {ending}"
    handover = _to_client(call, {**told, "TURBO_RUN_SUDO": "yes"})
    if not handover or shlex.quote(client) != client or len(os.fsencode(script)) > _MAX_SHORTCUT:
        return {}
    return {"token": token, "command": call.line.running(script), **handover}


def _to_client(call: ModuleCall, told: Mapping[str, str]) -> dict[str, Any]:
    python = call.argv[0]
    if (
        call.is_async
        or not os.path.isabs(python)
        or os.path.basename(python) == "turbo-client"  # the role's, which knows its Python
        or any(map(environment.is_special, call.variables))
    ):
        return {}
    entries = map("=".join, {**told, "TURBO_RUN_PYTHON": python, **call.variables}.items())
    return {"handover": "\0".join([call.path or "-", *entries, "", ""]), "needs": python}
