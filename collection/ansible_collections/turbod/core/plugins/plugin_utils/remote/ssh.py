"""The place of `--ssh` in Ansible's builtin `ssh` connection.

Module calls, Ansible's own shell commands and small files go over the link. Everything else,
such as `raw`, `script` and `reboot`, is the builtin plugin's.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
from typing import Any, Callable

from ansible.errors import AnsibleConnectionFailure

from ..client import helper
from ..command import ansiballz
from ..command.shell_line import Result
from ..core import ssh as core_ssh
from . import files, host_variables, link
from .commands import RemoteCommand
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
_REMOTE = "_turbod_remote"  # a connection's attribute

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
        return _execute(self, _in_turn(remote, stock_exec), remote, cmd, in_data, sudoable)

    def put_file(self: Any, in_path: str, out_path: str) -> Any:
        remote = _remote_of(self, stock_exec)
        builtin = _in_turn(remote, stock_put)
        if remote is not None and files.put(self, builtin, remote, in_path, out_path):
            return 0, b"", b""
        return builtin(self, in_path, out_path)

    def fetch_file(self: Any, in_path: str, out_path: str) -> Any:
        remote = _remote_of(self, stock_exec)
        if remote is not None and files.fetch(self, remote, in_path, out_path):
            return 0, b"", b""
        return _in_turn(remote, stock_fetch)(self, in_path, out_path)

    def reset(self: Any) -> None:
        _leave(self)  # what it has put off belongs to the old login
        stock_reset(self)
        link.end_stopped_logins()

    def close(self: Any) -> None:
        _leave(self)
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


def expect_module(connection: Any) -> None:
    remote = vars(connection).get(_REMOTE)
    if remote is not None:
        remote.stand_by()


def is_turned_off(connection: Any) -> bool:
    """Returns whether the host has `turbod_ssh: false`."""
    return host_variables.is_off("turbod_ssh", core_ssh.options(connection).get("turbod_ssh"))


def _in_turn(remote: Remote | None, operation: Callable[..., Any]) -> Callable[..., Any]:
    def in_turn(*args: Any, **kwargs: Any) -> Any:
        with remote.builtin_turn() if remote else contextlib.nullcontext():
            return operation(*args, **kwargs)

    return in_turn


def _execute(
    connection: Any,
    builtin: Callable[..., Result],
    remote: Remote,
    text: Any,
    stdin: Any,
    sudoable: bool,
) -> Result:
    command, turns = (
        RemoteCommand(connection, builtin, remote, text, stdin, sudoable),
        remote.builtin_turns,
    )
    try:
        payload = _payload_of(remote, text, stdin) if sudoable else b""
        if payload:
            remote.foresee(payload, is_async="/async_wrapper.py " in text)
        return command.execute()
    except link.InTheWay as why:
        if sudoable:
            helper.note("cold", code=why.code, reason=why.reason)
        remote.flush()
        return builtin(connection, text, in_data=stdin, sudoable=sudoable)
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


def _payload_of(remote: Remote, text: Any, stdin: Any) -> bytes:
    if not isinstance(text, str):
        return b""
    if isinstance(stdin, bytes) and ansiballz.is_payload(stdin):
        return stdin
    return next((payload for path, payload in remote.payloads.items() if path in text), b"")


def _remote_of(connection: Any, stock_exec: Callable[..., Result]) -> Remote | None:
    """A loop keeps its connection object, and may give it other options for each item."""
    if not serves(connection):
        _leave(connection)
        return None
    options, host = (
        core_ssh.options(connection),
        core_ssh.host_of(connection),
    )
    agent_dir = host_variables.agent_dir(options.get("turbod_agent_dir"))
    chosen = repr([host, agent_dir, *(str(options.get(name)) for name in _KEY_OPTIONS)])
    key, name = hashlib.sha256(chosen.encode()).digest(), str(options.get("turbod_host") or host)
    remote: Remote | None = vars(connection).get(_REMOTE)
    if remote is None or (remote.target.key, remote.target.name) != (key, name):
        _leave(connection)

        def connect(with_input: bool) -> None:
            vars(connection)[_REMOTE].builtin_turns += 1
            stock_exec(connection, "exit", in_data=b"\n" if with_input else None, sudoable=False)

        command = functools.partial(core_ssh.command, connection)
        control_dir = options.get("control_path_dir") or ""
        target = link.Target(key, name, command, control_dir, connect, agent_dir)
        remote = vars(connection)[_REMOTE] = Remote(target)
    remote.may_retry = bool(options.get(_RETRIES))
    return remote


def _leave(connection: Any) -> None:
    remote = vars(connection).pop(_REMOTE, None)
    if remote is not None:
        remote.leave()
