"""The places in Ansible where a run's time is measured, and how a task was written."""

from __future__ import annotations

import functools
import importlib
from typing import Any, Callable, ContextManager, Mapping, NamedTuple

from .gate import RELEASE, Feature, has, uses

MEASURING = Feature(
    "measuring the run's time",
    has("ansible.plugins.action:ActionBase._low_level_execute_command", "self cmd"),
    has("ansible.plugins.action:ActionBase._transfer_file", "self local_path remote_path"),
    has("ansible.vars.manager:VariableManager.get_vars"),
    has("ansible.playbook.task:Task.get_ds", "self"),
    has("ansible.playbook.task:Task.get_path", "self"),
    uses("ansible.plugins.action:ActionBase.__init__", "_task _connection"),
    uses("ansible.playbook.base:FieldAttributeBase.__init__", "_uuid"),
    uses("ansible.executor.task_result:TaskResult.__init__", "_host", until=18),
)

Around = Callable[[Any], ContextManager[object]]


class Written(NamedTuple):
    """A task as it stands in its file. Templates are not filled in, so it holds no value."""

    name: str  # empty if it has none, or an encrypted one
    action: str
    path: str  # FILE:LINE, or empty


def around(kind: type, method: str, measure: Around) -> None:
    """measure is given the method's own object."""
    original = getattr(kind, method)

    @functools.wraps(original)
    def measured(self: Any, *args: Any, **kwargs: Any) -> Any:
        with measure(self):
            return original(self, *args, **kwargs)

    setattr(kind, method, measured)


def around_host_work(measure: Around) -> None:
    """Covers an action's commands and the files that it sends, on any connection."""
    base = importlib.import_module("ansible.plugins.action").ActionBase
    around(base, "_low_level_execute_command", measure)
    around(base, "_transfer_file", measure)


def around_variables(measure: Around) -> None:
    around(importlib.import_module("ansible.vars.manager").VariableManager, "get_vars", measure)


def parts_of(action: Any) -> tuple[Any, Any]:
    """Returns an action's task and connection."""
    return action._task, action._connection


def is_retried(task: Any) -> bool:
    """Before core 2.16, retries has a default, and means nothing without until."""
    return bool(task.until or (RELEASE >= (2, 16) and task.retries))


def host_of(result: Any) -> Any:
    return result.host if RELEASE >= (2, 19) else result._host


def key_of(host: Any, task: Any) -> tuple[str, str]:
    """Tells one host's run of a task from all others."""
    return host.name, task._uuid


def written(task: Any) -> Written:
    """The task's own name has been templated by now, and may hold a secret."""
    source = task.get_ds()
    name = source.get("name") if isinstance(source, Mapping) else None
    return Written(name if isinstance(name, str) else "", task.action, task.get_path())
