"""The place of `--ssh` in Ansible's builtin `ssh` connection.

Module calls, Ansible's own shell commands and small files go over the link. Everything else,
such as `raw`, `script` and `reboot`, is the builtin plugin's.
"""

from __future__ import annotations

import functools
import hashlib
import os
from typing import Any, Callable

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.path import unfrackpath

from ..client import helper, run
from ..command.shell_line import Result
from ..core import ssh as core_ssh
from . import files, host, host_variables, link
from .commands import RemoteCommand
from .escalation import Escalation, Output
from .host import Remote

# Options that we add to the plugin, so that Ansible resolves them as it does its own: by host variable.
_OPTIONS = {
    "turbod_ssh": "turbod_ssh",
    "turbod_agent_dir": "turbod_agent_dir",
    "turbod_host": "inventory_hostname",
}
# Those that shape ssh's command line. A release may lack some.
_KEY_OPTIONS = (
    "host",
    "port",
    "remote_user",
    "password",
    "private_key",
    "private_key_file",
    "pkcs11_provider",
    "host_key_checking",
    "control_path",
    "control_path_dir",
    "ssh_executable",
    "ssh_args",
    "ssh_common_args",
    "ssh_extra_args",
)
_RETRIES = "reconnection_retries"
_SSH_FAILED = 255

_wrapped: list[type] = []


def wrap(kind: Any) -> None:
    """Serves the builtin class itself. Another plugin that subclasses it stays as it was."""
    if not helper.passes(core_ssh.LINK, kind):
        return
    stock_init, stock_exec, stock_close = kind.__init__, kind.exec_command, kind.close
    stock_put, stock_fetch, stock_reset = kind.put_file, kind.fetch_file, kind.reset

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        stock_init(self, *args, **kwargs)
        if type(self) is kind:
            core_ssh.add_options(self, _OPTIONS)

    def exec_command(self: Any, cmd: Any, in_data: Any = None, sudoable: bool = True) -> Result:
        remote = _remote_of(self, stock_exec)
        if remote is None:
            return stock_exec(self, cmd, in_data=in_data, sudoable=sudoable)
        return _execute(self, host.in_turn(remote, stock_exec), remote, cmd, in_data, sudoable)

    def put_file(self: Any, in_path: str, out_path: str) -> Any:
        remote = _remote_of(self, stock_exec)
        builtin = functools.partial(host.in_turn(remote, stock_put), self)
        if remote is not None:
            is_piped = self.get_option("ssh_transfer_method") == "piped"
            attributes = files.Attributes.NEW_FILES if is_piped else files.Attributes.SOURCES
            if files.put(builtin, remote, in_path, out_path, attributes):
                return 0, b"", b""
        return builtin(in_path, out_path)

    def fetch_file(self: Any, in_path: str, out_path: str) -> Any:
        remote = _remote_of(self, stock_exec)
        if remote is not None and files.fetch(self, remote, in_path, out_path):
            return 0, b"", b""
        return host.in_turn(remote, stock_fetch)(self, in_path, out_path)

    def reset(self: Any) -> None:
        host.leave(self)  # what it has put off belongs to the old login
        stock_reset(self)
        link.end_stopped_logins()

    def close(self: Any) -> None:
        host.leave(self)
        stock_close(self)

    for wrapper in (__init__, exec_command, put_file, fetch_file, reset, close):
        setattr(kind, wrapper.__name__, functools.wraps(getattr(kind, wrapper.__name__))(wrapper))
    _wrapped.append(kind)


def is_wrapped(connection: object) -> bool:
    return type(connection) in _wrapped


def serves(connection: Any) -> bool:
    return (
        is_wrapped(connection)
        and not is_turned_off(connection)
        and not core_ssh.is_windows(connection)
    )


def is_turned_off(connection: Any) -> bool:
    """Returns whether the host has `turbod_ssh: false`."""
    return host_variables.is_off("turbod_ssh", core_ssh.options(connection).get("turbod_ssh"))


def _execute(
    connection: Any,
    builtin: Callable[..., Result],
    remote: Remote,
    text: Any,
    stdin: Any,
    sudoable: bool,
) -> Result:
    command, turns = (
        _Command(connection, builtin, remote, text, stdin, sudoable),
        remote.builtin_turns,
    )
    try:
        return command.execute()
    except AnsibleConnectionFailure:
        if not remote.may_retry or remote.builtin_turns != turns:  # that has made its own retries
            raise
    # The user has asked for a command to be sent again when its connection fails. That was the first try.
    remote.recover()
    retries = connection.get_option(_RETRIES)
    connection.set_option(_RETRIES, int(retries) - 1)
    try:
        return builtin(connection, text, in_data=stdin, sudoable=sudoable)
    finally:
        connection.set_option(_RETRIES, retries)


def _remote_of(connection: Any, stock_exec: Callable[..., Result]) -> Remote | None:
    """A loop keeps its connection object, and may give it other options for each item."""
    if not serves(connection):
        host.leave(connection)
        return None
    options, address = (
        core_ssh.options(connection),
        core_ssh.host_of(connection),
    )
    agent_dir = host_variables.agent_dir(options.get("turbod_agent_dir"))
    chosen = repr([address, agent_dir, *(str(options.get(name)) for name in _KEY_OPTIONS)])
    key, name = hashlib.sha256(chosen.encode()).digest(), str(options.get("turbod_host") or address)

    def connect(with_input: bool) -> None:
        remote.builtin_turns += 1
        stock_exec(connection, "exit", in_data=b"\n" if with_input else None, sudoable=False)

    def command() -> dict[str, Any]:
        argv, env = core_ssh.command(connection), run.child_environment()
        control_dir = unfrackpath(options.get("control_path_dir") or "")
        places = {"cwd": os.getcwd(), "control_dir": control_dir, "agent_dir": agent_dir}
        return {"ssh": {"argv": argv, "env": env, **places}}

    remote = host.remote_for(connection, link.Target(key, name, address, "ssh", command, connect))
    remote.may_retry = bool(options.get(_RETRIES))
    return remote


class _Command(RemoteCommand):
    def _expected_terminal(self) -> bool | None:
        connection = self.connection
        return (
            None if connection.get_option("pipelining") else bool(connection.get_option("use_tty"))
        )

    def _has_terminal(self) -> bool:
        return bool(self.sudoable and not self.stdin and self.connection.get_option("use_tty"))

    def _listen(self, marker: str) -> tuple[dict[str, Any], Output]:
        return {"after": marker}, Escalation(self.connection) if marker else Output()

    def _result(self, ended: dict[str, Any], output: Output) -> Result:
        closing = self.remote.ready()["closing"].encode() if self._has_terminal() else b""
        result = ended.get("status", 0), output.text(0), output.text(1) + closing
        if result[0] == _SSH_FAILED:
            core_ssh.judge_failure(self.connection, result, had_input=bool(self.stdin))
        return result
