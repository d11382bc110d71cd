"""The place of `--containers` in the connection plugins for podman, docker and chroots.

Module calls, Ansible's own shell commands and small uploads go over the link. Everything else,
such as `raw`, `script` and `fetch`, is the plugin's.
"""

from __future__ import annotations

import functools
import hashlib
import os
from typing import Any, Callable

from ..client import helper, run
from ..client.errors import Cold
from ..command.shell_line import Result
from ..core import containers as core_containers
from ..core import ssh as core_ssh
from . import files, host, host_variables, link, tools
from .commands import RemoteCommand
from .escalation import Output
from .host import Remote
from .tools.tool import Tool

_OPTIONS = {"turbod_containers": "turbod_containers", "turbod_host": "inventory_hostname"}

_wrapped: dict[type, Tool] = {}


def wrap(kind: Any) -> None:
    """Serves the plugin's class itself. Another plugin that subclasses it stays as it was."""
    if not helper.passes(core_containers.LINK, kind):
        return
    stock_init, stock_exec, stock_close = kind.__init__, kind.exec_command, kind.close
    stock_put, stock_fetch = kind.put_file, kind.fetch_file
    tool = _wrapped[kind] = tools.BY_MODULE[kind.__module__]

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        stock_init(self, *args, **kwargs)
        if type(self) is kind:
            core_ssh.add_options(self, _OPTIONS)

    def exec_command(self: Any, cmd: Any, in_data: Any = None, sudoable: bool = False) -> Result:
        remote = _remote_of(self, stock_exec)
        if remote is None:
            return stock_exec(self, cmd, in_data=in_data, sudoable=sudoable)
        builtin = host.in_turn(remote, stock_exec)
        result = _Command(self, builtin, remote, cmd, in_data, sudoable).execute()
        return tool.judge(self, stock_exec, result) if result[0] else result

    def put_file(self: Any, in_path: str, out_path: str) -> None:
        remote = _remote_of(self, stock_exec)
        builtin = functools.partial(host.in_turn(remote, stock_put), self)
        if remote is None or not files.put(builtin, remote, in_path, out_path, tool.uploads(self)):
            builtin(in_path, out_path)

    def fetch_file(self: Any, in_path: str, out_path: str) -> None:
        remote = _remote_of(self, stock_exec)
        if remote is not None:
            remote.flush()
        stock_fetch(self, in_path, out_path)

    def close(self: Any) -> None:
        host.leave(self)
        stock_close(self)

    for wrapper in (__init__, exec_command, put_file, fetch_file, close):
        setattr(kind, wrapper.__name__, functools.wraps(getattr(kind, wrapper.__name__))(wrapper))


def vacate_before_commands(kind: Any) -> None:
    """Takes the local plugin's class. Its commands may do anything to a container; see link/container.go."""
    stock_exec = kind.exec_command

    @functools.wraps(stock_exec)
    def exec_command(*args: Any, **kwargs: Any) -> Any:
        link.vacate_containers()
        return stock_exec(*args, **kwargs)

    kind.exec_command = exec_command


def is_wrapped(connection: object) -> bool:
    return type(connection) in _wrapped


def refusal(connection: Any) -> Cold | None:
    """Returns why a wrapped connection is left to its plugin."""
    wanted = core_ssh.options(connection).get("turbod_containers")
    if host_variables.is_off("turbod_containers", wanted):
        return Cold("host_off", "turbod_containers is false")
    if core_ssh.is_windows(connection):
        return Cold("unsupported_system", "the container runs Windows")
    option = _wrapped[type(connection)].unsupported_option(connection)
    return Cold("container_options", f"the connection's {option} is set") if option else None


def serves(connection: Any) -> bool:
    return is_wrapped(connection) and refusal(connection) is None


def _remote_of(connection: Any, stock_exec: Callable[..., Result]) -> Remote | None:
    if not serves(connection):
        host.leave(connection)
        return None
    tool, options = _wrapped[type(connection)], dict(core_ssh.options(connection))
    container = tool.container(connection)
    name = str(options.pop("turbod_host", None) or container)
    options.pop("pipelining", None)
    chosen = [tool.name, *core_containers.play_context(connection), *map(str, options.items())]
    key = hashlib.sha256(repr(chosen).encode()).digest()

    def command() -> dict[str, Any]:
        argv, shell = tool.split(core_containers.command_line(connection, stock_exec))
        if not argv:
            raise Cold("hook_step", f"turbod does not know this release of the {tool.name} plugin")
        how = {"tool": tool.name, "argv": list(map(os.fsencode, argv)), "shell": shell}
        return {"exec": {**how, "env": run.child_environment(), "cwd": os.getcwd()}}

    target = link.Target(
        key, name, container, tool.name, command, container=f"{tool.name}:{container}"
    )
    return host.remote_for(connection, target)


class _Command(RemoteCommand):
    """The tools give no terminal, and pass on all that become prints."""

    def _expected_terminal(self) -> bool | None:
        return False

    def _has_terminal(self) -> bool:
        return False

    def _listen(self, marker: str) -> tuple[dict[str, Any], Output]:
        connection = self.connection
        if not marker:
            return {}, Output()
        if not connection.become.expect_prompt():
            return {"after": marker if connection.become.name == "sudo" else ""}, Output()
        answerer = _wrapped[type(connection)].prompt_answerer(connection)
        return {"await_input": answerer is not None}, answerer or Output()

    def _result(self, ended: dict[str, Any], output: Output) -> Result:
        status = ended.get("status", 0)
        return -status if ended.get("signal") else status, output.text(0), output.text(1)
