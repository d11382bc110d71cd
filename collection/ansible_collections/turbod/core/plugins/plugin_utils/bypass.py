"""Notices each module that is about to run, and says so if turbod will never see it."""

from __future__ import annotations

from typing import Any, NamedTuple

from ansible.errors import AnsibleActionFail

from .client import helper, run, settings
from .command import executor
from .core import events
from .local import connection as local
from .remote import ssh


class _Bypass(NamedTuple):
    code: str
    reason: str
    is_cold: bool = False  # the user meant turbod to run it, so TURBO_STRICT applies


def check(action: Any, task_vars: dict[str, Any]) -> None:
    """Runs in the task's fork."""
    module = events.describe_module_run(action, task_vars)
    if local.serves(module.connection):
        helper.note("route", host=module.host, route="local")
        return
    if ssh.serves(module.connection):
        ssh.expect_module(module.connection)
        return  # it tells the route itself, once it knows
    why = _why(module.connection)
    helper.note("bypassed", host=module.host, route="stock", code=why.code, reason=why.reason)
    if why.is_cold and settings.is_yes("TURBO_STRICT", events.task_environment(action)):
        raise AnsibleActionFail(f"turbod: {executor.strict_message(why.reason)}")


def _why(connection: Any) -> _Bypass:
    ancestors = [kind.__module__ for kind in type(connection).__mro__]
    if "ansible_mitogen.connection" in ancestors:
        wanted = connection.transport == "local" or (connection.transport == "ssh" and run.SSH)
        return _Bypass("mitogen", "Mitogen's strategy runs the task", is_cold=wanted)
    if ssh.is_wrapped(connection) and ssh.is_turned_off(connection):
        return _Bypass("host_off", "turbod_ssh is false")
    if ssh.is_wrapped(connection):
        return _Bypass("unsupported_system", "the host runs Windows", is_cold=True)
    if ancestors[0] == "ansible.plugins.connection.ssh" and not run.SSH:
        return _Bypass("ssh_off", "the host is reached by SSH, and --ssh is not set")
    if type(connection) in helper.REFUSED_PLUGINS:
        return _Bypass("hook_step", "turbod does not know this ansible-core", is_cold=True)
    name = getattr(connection, "ansible_name", None) or connection.transport
    return _Bypass("other_connection", f"the connection is {name}")
