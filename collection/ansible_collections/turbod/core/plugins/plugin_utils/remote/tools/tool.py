"""What a container's connection plugin does around its tool. The defaults are those of most."""

from __future__ import annotations

from typing import Any, Callable

from ...command.shell_line import Result
from ...core import containers as core_containers
from ..escalation import Output
from ..files import Attributes


class Tool:
    name = ""  # as the agent knows it
    module = ""  # the plugin's

    def container(self, connection: Any) -> str:
        return core_containers.play_context(connection)[0]

    def unsupported_option(self, connection: Any) -> str:
        """Names an option that is set, and that only the plugin itself can honour."""
        return ""

    def split(self, line: list[str]) -> tuple[list[str], str]:
        """Takes the plugin's command line. Returns wire.Exec's Argv and Shell, or no Argv."""
        return (line[:-2], line[-2]) if len(line) > 2 and line[-1] == "-c" else ([], "")

    def uploads(self, connection: Any) -> Attributes:
        return Attributes.NEW_FILES

    def prompt_answerer(self, connection: Any) -> Output | None:
        """Returns None if the plugin lets become read the command's input, whatever it asks."""
        return None

    def judge(self, connection: Any, stock_exec: Callable[..., Result], result: Result) -> Result:
        """Returns or raises what the plugin makes of a command that has failed."""
        return result
