"""What the action and the callback of `turbod hosts` use of ansible-core. No playbook needs it."""

from __future__ import annotations

from typing import Any

from .gate import RELEASE, Feature, has, uses

COMMANDS = Feature(
    "turbod hosts",
    has("ansible.plugins.action:ActionBase._low_level_execute_command", "self cmd sudoable"),
    uses("ansible.plugins.action:ActionBase.__init__", "_task _connection"),
    uses("ansible.executor.task_result:TaskResult.__init__", "_host _result", until=18),
)


def connection_of(action: Any) -> Any:
    return action._connection


def is_check_mode(action: Any) -> bool:
    return bool(action._task.check_mode)


def run_command(action: Any, command: str, become: bool) -> dict[str, Any]:
    """Runs it as `raw` would."""
    return action._low_level_execute_command(command, sudoable=become)


def outcome(result: Any) -> tuple[str, dict[str, Any]]:
    """Returns the host's name and the fields of what a callback is given."""
    if RELEASE >= (2, 19):
        return result.host.name, dict(result.result)
    return result._host.name, result._result
