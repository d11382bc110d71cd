"""containers.podman.podman: `podman exec CONTAINER WORD…`, with files copied from outside."""

from __future__ import annotations

from typing import Any, Callable

from ...command.shell_line import Result
from ...core import containers as core_containers
from ...core import ssh as core_ssh
from ..files import Attributes
from .tool import Tool


class Podman(Tool):
    name = "podman"
    module = "ansible_collections.containers.podman.plugins.connection.podman"

    def unsupported_option(self, connection: Any) -> str:
        options = core_ssh.options(connection)
        if options.get("container_timeout"):
            return "container_timeout"
        if options.get("privilege_escalation_method") in ("sudo", "su"):
            return "privilege_escalation_method"
        return ""

    def split(self, line: list[str]) -> tuple[list[str], str]:
        if "exec" not in line[:-1]:
            return [], ""
        return [*line[:-1], "--interactive", line[-1]], ""  # older plugins never pass input on

    def uploads(self, connection: Any) -> Attributes:
        """Before it had the option mount_detection, the plugin wrote root's files as new ones."""
        user = core_containers.play_context(connection)[1]
        is_copied = user or "mount_detection" in core_ssh.options(connection)
        return Attributes.SOURCES_WITH_TIME if is_copied else Attributes.NEW_FILES

    def judge(self, connection: Any, stock_exec: Callable[..., Result], result: Result) -> Result:
        """Some words on stderr make it declare the container lost."""
        return core_containers.judge(connection, stock_exec, result)
