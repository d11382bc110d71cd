"""What the link reads of Ansible's builtin `ssh` connection."""

from __future__ import annotations

import os
from typing import Any

import ansible.constants as C
from ansible.errors import AnsibleConnectionFailure, AnsibleError

from .gate import RELEASE, Feature, has, uses

LINK = Feature(
    "warm tasks over SSH",
    has("PLUGIN:Connection.exec_command", "self cmd in_data sudoable"),
    has("PLUGIN:Connection.put_file", "self in_path out_path"),
    has("PLUGIN:Connection.fetch_file", "self in_path out_path"),
    has("PLUGIN:Connection._build_command", "self binary subsystem"),
    has("PLUGIN:_handle_error", "remaining_retries command return_tuple no_log host"),
    uses("PLUGIN:Connection._build_command", "sshpass_pipe", until=18),
    uses("PLUGIN:Connection.__init__", "_shell _IS_WINDOWS _play_context"),
    uses("ansible.plugins:AnsiblePlugin.set_options", "_options _load_name"),
)

# From core 2.19 a host is unreachable if become does not answer in time.
BECOME_TIMEOUT_ERROR = AnsibleConnectionFailure if RELEASE >= (2, 19) else AnsibleError
# Before that, a task's fork stays in the controller's process group.
TASKS_SHARE_GROUP = RELEASE < (2, 19)


def add_options(connection: Any, variables: dict[str, str]) -> None:
    """Gives a connection plugin more options, each of which one host variable sets."""
    defined = C.config.get_configuration_definitions("connection", connection._load_name)
    for option, variable in variables.items():
        defined.setdefault(option, {"description": "", "vars": [{"name": variable}]})


def options(connection: Any) -> dict[str, Any]:
    return connection._options


def is_windows(connection: Any) -> bool:
    return getattr(connection._shell, "_IS_WINDOWS", False)


def host_of(connection: Any) -> str:
    return connection.get_option("host") or connection._play_context.remote_addr


def command(connection: Any) -> list[bytes]:
    """Returns the builtin plugin's ssh command line, up to the remote command and without sshpass."""
    program, connection.host = connection.get_option("ssh_executable"), host_of(connection)
    argv = connection._build_command(program, "ssh", connection.host)
    if argv[0] == b"sshpass" and program != "sshpass":  # up to core 2.18
        for descriptor in connection.sshpass_pipe:
            os.close(descriptor)
        connection.sshpass_pipe = None
    return argv[argv.index(os.fsencode(program)) :]


def judge_failure(connection: Any, result: tuple[int, bytes, bytes], had_input: bool) -> None:
    """Raises what the builtin plugin makes of exit status 255, if anything."""
    host = host_of(connection)
    if had_input:
        raise AnsibleConnectionFailure(
            f'Data could not be sent to remote host "{host}". Make sure this host can be reached'
            f" over ssh: {result[2].decode(errors='surrogateescape')}"
        )
    judge = connection._build_command.__globals__["_handle_error"]
    judge(0, b"ssh", result, connection._play_context.no_log, host)


def become_password(connection: Any) -> bytes:
    password = connection.become.get_option("become_pass", playcontext=connection._play_context)
    return (
        password if isinstance(password, bytes) else str(password).encode(errors="surrogateescape")
    )
