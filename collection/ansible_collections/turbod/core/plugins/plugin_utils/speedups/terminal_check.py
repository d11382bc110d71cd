"""Spares each task over SSH a search of ssh's arguments for an option that they cannot hold."""

from __future__ import annotations

from ..client import helper, run
from ..core import connections, terminal_check
from .unit import Services, Speedup


class TerminalCheck(Speedup):
    name = "terminal_check"

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        if run.SSH and terminal_check.EXISTS:
            connections.when_builtin_loads("ssh", _hasten)


def _hasten(plugin: type) -> None:
    if helper.passes(terminal_check.CHECK, plugin):
        terminal_check.hasten(plugin)
