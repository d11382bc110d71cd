"""The connection plugin. On the connection plugin path, its name makes it stand in for `local`."""

from __future__ import annotations

DOCUMENTATION = """
name: local
short_description: Run tasks on the controller, warm
description:
  - Behaves as the builtin C(local) connection does, and has its options.
  - Sends module payloads to turbod, and does Ansible's temporary-directory chores without a shell.
author: The turbod project
extends_documentation_fragment:
  - connection_pipelining
"""

import os
from typing import Any

import ansible.constants as C
from ansible.utils.display import Display
from ansible_collections.turbod.core.plugins.plugin_utils import (
    builtin,
    chores,
    commands,
    controller,
    routes,
)

# The loader takes the options from here, and they must be those of the installed release.
globals()["DOCUMENTATION"] = builtin.DOCUMENTATION

display = Display()
controller.prepare()


class Connection(builtin.Connection):
    """Any command that is not recognised exactly takes the builtin plugin's path."""

    _pipelining_is_ours = False

    def set_options(
        self, task_keys: Any = None, var_options: Any = None, direct: Any = None
    ) -> None:
        """Turns pipelining on, unless the user chose, or become may need a terminal."""
        super().set_options(task_keys=task_keys, var_options=var_options, direct=direct)
        self._pipelining_is_ours = False
        if not self.become and not self.get_option("pipelining"):
            _, origin = C.config.get_config_value_and_origin(
                "pipelining",
                plugin_type="connection",
                plugin_name=self._load_name,
                keys=task_keys,
                variables=var_options,
                direct=direct,
            )
            self._pipelining_is_ours = origin == "default"
            self.set_option("pipelining", self._pipelining_is_ours)

    def exec_command(
        self, cmd: Any, in_data: bytes | None = None, sudoable: bool = True
    ) -> commands.Result:
        def in_shell(text: Any) -> commands.Result:
            return super(Connection, self).exec_command(text, in_data=in_data, sudoable=sudoable)

        line = commands.ShellLine.parse(cmd) if isinstance(cmd, str) else None
        if line is None:
            return routes.unrecognised(cmd, in_data, in_shell)
        if not self._connected:
            self._connect()
        if not sudoable:
            output = chores.perform(line.script)
            if output is not None:
                display.vvv(f"EXEC (in process) {cmd}", host=self._play_context.remote_addr)
                return 0, os.fsencode(output), b""
        if in_data and self._pipelining_is_ours:
            # Without pipelining Ansible makes this directory, and a module warns if it has to.
            chores.ensure_directory(self._shell.get_option("remote_tmp"))
        return routes.Request(
            line=line,
            stdin=in_data,
            cwd=os.fsdecode(self.cwd or os.getcwd()),
            become_marker=getattr(self.become, "success", "") if sudoable else "",
            host=self._play_context.remote_addr,
            in_shell=in_shell,
        ).run()
