"""The place of `--ssh` in Ansible's builtin `ssh` connection.

Module calls, Ansible's own shell commands and small files go over the link. Everything else,
such as `raw`, `script` and `reboot`, is the builtin plugin's.
"""

from __future__ import annotations

import functools
import hashlib
from typing import Any, Callable

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from . import core_internals, link, ssh_files
from .commands import Result
from .remote import Remote
from .ssh_commands import RemoteCommand

# Options that we add to the plugin, so that Ansible resolves them as it does its own: by host variable.
_OPTIONS = {"turbod_ssh": "turbod_ssh", "turbod_host": "inventory_hostname"}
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
_REMOTE = "_turbod_remote"  # a connection's attribute

_wrapped: list[type] = []


def wrap(kind: Any) -> None:
    """Serves the builtin class itself. Another plugin that subclasses it stays as it was."""
    stock_init, stock_exec, stock_close = kind.__init__, kind.exec_command, kind.close
    stock_put, stock_fetch = kind.put_file, kind.fetch_file

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        stock_init(self, *args, **kwargs)
        if type(self) is kind:
            core_internals.add_connection_options(self, _OPTIONS)

    def exec_command(self: Any, cmd: Any, in_data: Any = None, sudoable: bool = True) -> Result:
        remote = _remote_of(self, stock_exec)
        if remote is None:
            return stock_exec(self, cmd, in_data=in_data, sudoable=sudoable)
        return RemoteCommand(self, stock_exec, remote, cmd, in_data, sudoable).execute()

    def put_file(self: Any, in_path: str, out_path: str) -> Any:
        remote = _remote_of(self, stock_exec)
        if remote is not None and ssh_files.put(self, stock_put, remote, in_path, out_path):
            return 0, b"", b""
        return stock_put(self, in_path, out_path)

    def fetch_file(self: Any, in_path: str, out_path: str) -> Any:
        remote = _remote_of(self, stock_exec)
        if remote is not None and ssh_files.fetch(self, remote, in_path, out_path):
            return 0, b"", b""
        return stock_fetch(self, in_path, out_path)

    def close(self: Any) -> None:
        _leave(self)
        stock_close(self)

    for wrapper in (__init__, exec_command, put_file, fetch_file, close):
        setattr(kind, wrapper.__name__, functools.wraps(getattr(kind, wrapper.__name__))(wrapper))
    core_internals.hasten_terminal_check(kind)
    _wrapped.append(kind)


def is_wrapped(connection: object) -> bool:
    return type(connection) in _wrapped


def serves(connection: Any) -> bool:
    return (
        is_wrapped(connection)
        and not is_turned_off(connection)
        and not core_internals.is_windows(connection)
    )


def expect_module(connection: Any) -> None:
    remote = vars(connection).get(_REMOTE)
    if remote is not None:
        remote.stand_by()


def is_turned_off(connection: Any) -> bool:
    """Returns whether the host has `turbod_ssh: false`."""
    wanted = core_internals.connection_options(connection).get("turbod_ssh")
    try:
        return wanted is not None and not boolean(wanted)
    except TypeError:
        raise AnsibleError("turbod: turbod_ssh is not valid: use true or false") from None


def _remote_of(connection: Any, stock_exec: Callable[..., Result]) -> Remote | None:
    """A loop keeps its connection object, and may give it other options for each item."""
    if not serves(connection):
        _leave(connection)
        return None
    options, host = (
        core_internals.connection_options(connection),
        core_internals.ssh_host(connection),
    )
    chosen = repr([host, *(str(options.get(name)) for name in _KEY_OPTIONS)])
    key, name = hashlib.sha256(chosen.encode()).digest(), str(options.get("turbod_host") or host)
    remote: Remote | None = vars(connection).get(_REMOTE)
    if remote is None or (remote.target.key, remote.target.name) != (key, name):
        _leave(connection)

        def connect(with_input: bool) -> None:
            stock_exec(connection, "exit", in_data=b"\n" if with_input else None, sudoable=False)

        command = functools.partial(core_internals.ssh_command, connection)
        remote = vars(connection)[_REMOTE] = Remote(link.Target(key, name, command, connect))
    return remote


def _leave(connection: Any) -> None:
    remote = vars(connection).pop(_REMOTE, None)
    if remote is not None:
        try:
            remote.flush()
        finally:
            remote.detach()
