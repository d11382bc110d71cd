"""Notices each module that is about to run, and says so if turbod will never see it.

Under TURBO_STRICT such a module fails, unless its host was left out on purpose.
"""

from __future__ import annotations

import contextlib
import os
from typing import Any, NamedTuple

from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from . import turns
from .client import helper, run, settings
from .command import executor
from .core import bypass as core
from .core import events
from .local import connection as local
from .remote import container, host, ssh, tools

_blind = False


class _Bypass(NamedTuple):
    code: str
    reason: str


def install() -> None:
    global _blind
    _blind = not (helper.passes(events.MODULES) and helper.passes(core.HOSTS))
    if not _blind:
        events.before_each_module(_check)


def check_run() -> None:
    if _blind and settings.is_yes("TURBO_STRICT"):
        raise AnsibleError(
            "turbod: TURBO_STRICT is set, and with this ansible-core turbod cannot tell"
            " whether a module runs warm"
        )


def _check(action: Any, task_vars: dict[str, Any]) -> None:
    module = events.describe_module_run(action, task_vars)
    if local.serves(module.connection):
        helper.note("route", host=module.host, route="local")
    elif ssh.serves(module.connection) or container.serves(module.connection):
        host.expect_module(module.connection)  # it tells the route itself, once it knows
    else:
        try:
            _judge(action, task_vars, module)
        except settings.Invalid as error:
            raise AnsibleActionFail(f"turbod: {error}") from None


def _judge(action: Any, task_vars: dict[str, Any], module: events.ModuleRun) -> None:
    own_settings = events.task_environment(action)
    strict = settings.is_strict(own_settings)
    if not strict and not helper.is_reported():
        return
    turns.need_fork(turns.OWN_CONNECTION)  # first, or it would be counted again there
    left_out_by = _left_out_by(action, task_vars, module.connection, strict)
    strict = strict and not left_out_by
    if not _is_mitogens(module.connection) and _client_is_interpreter(action, task_vars):
        helper.note("interpreter", host=module.host, route="stock")
        if strict and "TURBO_STRICT" not in own_settings:  # only that client can tell
            core.add_environment(action, {"TURBO_STRICT": "yes"})
        return
    why = _Bypass("host_off", f"{left_out_by} is false") if left_out_by else _why(module.connection)
    helper.note("bypassed", host=module.host, route="stock", code=why.code, reason=why.reason)
    if strict:
        advice = _how_to_allow(module.connection)
        raise AnsibleActionFail(f"turbod: {executor.strict_message(why.reason)}. {advice}")


def _switch(connection: Any) -> str:
    """Returns the host variable that leaves a host of this connection out. A local one has none."""
    if _is_mitogens(connection):
        transport = connection.transport
        in_container = transport in ("docker", "podman")
        return "" if transport == "local" else "turbod_containers" if in_container else "turbod_ssh"
    kind = type(connection).__module__
    if kind == "ansible.plugins.connection.local":
        return ""
    return "turbod_containers" if kind in tools.BY_MODULE else "turbod_ssh"


def _left_out_by(action: Any, task_vars: dict[str, Any], connection: Any, strict: bool) -> str:
    """A mistake fails only a task whose outcome depends on it."""
    name = _switch(connection)
    if ssh.is_wrapped(connection):
        return name if ssh.is_turned_off(connection) else ""
    try:
        wanted = core.host_variable(action, task_vars, name) if name else None
        return name if wanted is not None and not boolean(wanted) else ""
    except (TypeError, AnsibleError):
        if strict:
            raise settings.Invalid(name, "use true or false") from None
        return ""


def _client_is_interpreter(action: Any, task_vars: dict[str, Any]) -> bool:
    """It may come with arguments, or after `env`."""
    with contextlib.suppress(AnsibleError):  # Ansible reports a bad one when it gets there
        words = core.interpreter(action, task_vars).split()
        return any(os.path.basename(word) == "turbo-client" for word in words)
    return False


def _is_mitogens(connection: Any) -> bool:
    return any(kind.__module__ == "ansible_mitogen.connection" for kind in type(connection).__mro__)


def _why(connection: Any) -> _Bypass:
    kind = type(connection)
    if _is_mitogens(connection):
        return _Bypass("mitogen", "Mitogen's strategy runs the task")
    if ssh.is_wrapped(connection):
        return _Bypass("unsupported_system", "the host runs Windows")
    refusal = container.refusal(connection) if container.is_wrapped(connection) else None
    if refusal:
        return _Bypass(refusal.code, refusal.reason)
    if kind in helper.REFUSED_PLUGINS:
        return _Bypass("hook_step", "turbod does not know this ansible-core")
    if kind.__module__ == "ansible.plugins.connection.ssh" and not run.SSH:
        return _Bypass("ssh_off", "the host is reached by SSH, and --ssh is not set")
    if kind.__module__ in tools.BY_MODULE and not run.CONTAINERS:
        return _Bypass(
            "containers_off", "the host is a container or a chroot, and --containers is not set"
        )
    name = (getattr(connection, "ansible_name", None) or connection.transport).lstrip(".")
    return _Bypass("other_connection", f"the connection is {name}")


def _how_to_allow(connection: Any) -> str:
    name = _switch(connection)
    how = f"{name}: false for the host" if name else "TURBO_STRICT: false in the task's environment"
    return f"To allow that, set {how}."
