"""What the hook reads and sets of a module run that none of its transports serves."""

from __future__ import annotations

from typing import Any

import ansible.constants as C

from .gate import Feature, has, uses

HOSTS = Feature(
    "noticing tasks that bypass turbod",
    has("ansible.plugins.action:ActionBase._compute_environment_string", "self"),
    uses("ansible.plugins.action:ActionBase.__init__", "_task _templar"),
)


def host_variable(action: Any, task_vars: dict[str, Any], name: str) -> Any:
    """Returns the value for the host on which the module runs, or None."""
    variables = _of_target(action, task_vars)
    value = variables.get(name)
    if not isinstance(value, str):
        return value
    return action._templar.copy_with_new_env(available_variables=variables).template(value)


def interpreter(action: Any, task_vars: dict[str, Any]) -> str:
    """Returns ansible_python_interpreter, or the configuration's word for it."""
    variables = _of_target(action, task_vars)
    configured = C.config.get_config_value("INTERPRETER_PYTHON", variables=variables)
    return str(action._templar.template(configured))  # as Ansible does: not for the delegate


def add_environment(action: Any, defaults: dict[str, str]) -> None:
    """Gives the action's modules more variables. Callbacks see the task as it was written."""
    task = action._task

    def compute(*args: Any, **kwargs: Any) -> Any:
        own = task.environment
        task.environment = [defaults, *(own if isinstance(own, list) else [own])]
        try:
            return type(action)._compute_environment_string(action, *args, **kwargs)
        finally:
            task.environment = own

    action._compute_environment_string = compute


def _of_target(action: Any, task_vars: dict[str, Any]) -> dict[str, Any]:
    target = action._task.delegate_to
    return task_vars.get("ansible_delegated_vars", {}).get(target, {}) if target else task_vars
