"""Has a host start a module's session while Ansible still builds the payload; see wire.Standby.

That hides the login shell, and without become the client's start too. The session starts after
everything that came before the module has ended, so it sees what a new one would.
"""

from __future__ import annotations

import os
import shlex
from typing import Any, NamedTuple

from . import environment, through_client
from .classify import ModuleCall
from .commands import ShellLine

_AWAIT_COMMAND = 'printf . >&3 && IFS= read -r turbod <&3 && eval "exec $turbod 3>&-"'
_MAX_HANDOVER = 32 << 10


class Standby(NamedTuple):
    """What a task's next module is likely to need."""

    line: ShellLine  # with no script
    become: bool
    terminal: bool

    def command(self, client: str) -> str:
        if self.become:
            return f"/bin/sh -c {shlex.quote(_AWAIT_COMMAND)}"
        return self.line.running(f"{shlex.quote(client)} --turbod-standby")

    def handover(
        self, call: ModuleCall, client: through_client.Client, text: str
    ) -> dict[str, Any]:
        """Returns nothing if only a new session can run the call, whose whole command is text."""
        if len(text) > _MAX_HANDOVER:
            return {}
        if self.become:
            return {} if "\n" in text else {"handover": text + "\n"}
        if (
            call.become
            or call.is_async
            or len(call.argv) != 2
            or call.line._replace(script="") != self.line
            or not os.path.isabs(client.python)
            or any(map(environment.is_special, call.variables))
        ):
            return {}
        entries = map("=".join, through_client.variables(call, client).items())
        return {"handover": "\0".join([call.argv[1], *entries, "", ""]), "needs": client.python}
