"""What the link reads of the connection plugins for containers, which belong to collections.

Their own code builds the tool's command line and judges its result. We only stand where they start it.
"""

from __future__ import annotations

import contextlib
import inspect
import os
import subprocess
import types
from typing import Any, Callable, Iterator

from .. import turns
from .gate import Feature, has, uses

LINK = Feature(
    "warm tasks in containers",
    has("PLUGIN:Connection.exec_command", "self cmd in_data sudoable"),
    has("PLUGIN:Connection.put_file", "self in_path out_path"),
    has("PLUGIN:Connection.fetch_file", "self in_path out_path"),
    has("PLUGIN:subprocess.Popen"),
    uses("ansible.plugins.connection:ConnectionBase.__init__", "_play_context _shell"),
    uses("ansible.plugins:AnsiblePlugin.set_options", "_options _load_name"),
)

_PROBE = "turbod-agent"  # what -vvv shows as the command


class _Found(BaseException):
    """Passes the plugin's own handlers."""


def play_context(connection: Any) -> tuple[str, str, str]:
    """Returns the address, the user and the shell, which some releases take from there."""
    context = connection._play_context
    return context.remote_addr, context.remote_user, context.executable


def command_line(connection: Any, stock_exec: Callable[..., Any]) -> list[str]:
    """Returns what the plugin would start for a command that has input, up to that command. It may be empty."""

    def found(argv: list[str]) -> None:
        raise _Found(*argv[:-1])

    try:
        with _in_place_of_the_tool(stock_exec, found):
            stock_exec(connection, _PROBE, in_data=b"\n", sudoable=False)
    except _Found as line:
        return list(line.args)
    return []


def judge(connection: Any, stock_exec: Callable[..., Any], result: tuple[int, bytes, bytes]) -> Any:
    """Returns or raises what the plugin would, had its tool ended with result."""
    ended = types.SimpleNamespace(returncode=result[0], communicate=lambda *_, **__: result[1:])
    with _in_place_of_the_tool(stock_exec, lambda _: ended):
        return stock_exec(connection, _PROBE, in_data=None, sudoable=False)


@contextlib.contextmanager
def _in_place_of_the_tool(stock_exec: Any, start: Callable[[list[str]], Any]) -> Iterator[None]:
    def popen(argv: list[Any], **options: Any) -> Any:
        words = list(map(os.fsdecode, argv))
        return start(words) if words[-1] == _PROBE else subprocess.Popen(argv, **options)

    turns.need_fork(turns.OWN_CONNECTION)  # first, or other tasks would find the stand-in
    plugin = inspect.unwrap(stock_exec).__globals__
    plugin["subprocess"] = types.SimpleNamespace(**{**vars(subprocess), "Popen": popen})
    try:
        yield
    finally:
        plugin["subprocess"] = subprocess
