"""Lets the hook follow a playbook: its callbacks' events, its lookups and its modules."""

from __future__ import annotations

import contextlib
import functools
import importlib
from typing import Any, Callable, NamedTuple

from ansible.plugins import loader

from .gate import RELEASE, Feature, has, uses

CALLBACKS = Feature(
    "following the playbook",
    has("ansible.executor.task_queue_manager:TaskQueueManager.send_callback", "self method_name"),
    uses("ansible.playbook.task:Task.__init__", "_parent"),
    uses("ansible.playbook.task:Task.__init__", "_resolved_action", since=20),
    uses("ansible.playbook.block:Block.__init__", "_play"),
    uses("ansible.executor.task_result:TaskResult.__init__", "_task", until=18),
)
MODULES = Feature(
    "noticing tasks that bypass turbod",
    has(
        "ansible.plugins.action:ActionBase._update_module_args",
        "self module_name module_args task_vars",
    ),
    has(
        "ansible.plugins.action:ActionBase._compute_environment_string", "self raw_environment_out"
    ),
    uses("ansible.plugins.action:ActionBase.__init__", "_task _connection"),
)


def before_each_callback(observe: Callable[[str, tuple[Any, ...]], None]) -> None:
    """Unlike a callback plugin, this also works for ad hoc commands, and shows in no list."""
    manager = importlib.import_module("ansible.executor.task_queue_manager").TaskQueueManager
    send = manager.send_callback

    @functools.wraps(send)
    def send_callback(self: Any, method_name: str, *args: Any, **kwargs: Any) -> Any:
        observe(method_name, args)
        return send(self, method_name, *args, **kwargs)

    manager.send_callback = send_callback


def before_each_lookup(observe: Callable[[str], None]) -> None:
    """Whoever is about to run a lookup passes it a templar."""
    get = loader.lookup_loader.get

    @functools.wraps(get)
    def observed(name: str, *args: Any, **kwargs: Any) -> Any:
        if "templar" in kwargs:
            observe(name)
        return get(name, *args, **kwargs)

    loader.lookup_loader.get = observed


def play_of(task: Any) -> Any:
    return task._parent._play


def task_of(result: Any) -> Any:
    return result.task if RELEASE >= (2, 19) else result._task


def module_of(task: Any) -> str:
    """From core 2.19 the public name warns if the action is not yet resolved."""
    fields = vars(task)
    return str(fields.get("_resolved_action") or fields.get("resolved_action") or task.action)


def before_each_module(observe: Callable[[Any, dict[str, Any]], None]) -> None:
    """Mitogen replaces an action's way of running a module, but it too passes here."""
    base = importlib.import_module("ansible.plugins.action").ActionBase
    update = base._update_module_args

    @functools.wraps(update)
    def _update_module_args(
        self: Any, module_name: str, module_args: Any, task_vars: Any, *args: Any, **kwargs: Any
    ) -> Any:
        result = update(self, module_name, module_args, task_vars, *args, **kwargs)
        observe(self, task_vars or {})
        return result

    base._update_module_args = _update_module_args


class ModuleRun(NamedTuple):
    connection: Any
    host: str  # in the inventory


def describe_module_run(action: Any, task_vars: dict[str, Any]) -> ModuleRun:
    host = action._task.delegate_to or task_vars.get("inventory_hostname", "")
    return ModuleRun(action._connection, str(host))


def task_environment(action: Any) -> dict[str, str]:
    found: dict[str, Any] = {}
    with contextlib.suppress(Exception):  # Ansible reports a bad one when it gets there
        action._compute_environment_string(found)
    return {str(name): str(value) for name, value in found.items()}
