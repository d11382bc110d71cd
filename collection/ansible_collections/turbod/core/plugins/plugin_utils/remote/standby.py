"""Has a host start a module's session while Ansible still builds the payload; see wire.Standby.

That hides the login shell, and without become the client's start too. The session starts after
everything that came before the module has ended, so it sees what a new one would.
"""

from __future__ import annotations

import os
import shlex
from typing import Any, Mapping, NamedTuple

from ..command import environment
from ..command.classify import ModuleCall
from ..command.shell_line import ShellLine

_AWAIT_COMMAND = 'printf . >&3 && IFS= read -r turbod <&3 && eval "exec $turbod 3>&-"'
# A login script may have changed these, and a Go program cannot see how it found them.
_SIGNALS = "TURBO_RUN_SIGNALS=$(grep '^Sig[BI]' /proc/self/status 2>/dev/null)"
_MAX_HANDOVER = 32 << 10


class Standby(NamedTuple):
    """What a task's next module is likely to need."""

    line: ShellLine  # with no script
    become: bool
    terminal: bool

    def command(self, client: str) -> str:
        if self.become:
            return f"/bin/sh -c {shlex.quote(_AWAIT_COMMAND)}"
        return self.line.running(f"{_SIGNALS} {shlex.quote(client)} --turbod-standby")

    def handover(self, call: ModuleCall, told: Mapping[str, str], text: str) -> dict[str, Any]:
        """Returns nothing if only a new session can run the call, whose whole command is text."""
        if len(text) > _MAX_HANDOVER:
            return {}
        if self.become:
            return {} if "\n" in text else {"handover": text + "\n"}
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
