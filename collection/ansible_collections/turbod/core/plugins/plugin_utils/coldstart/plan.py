"""Lists the modules that a play is likely to run. A wrong guess costs only time.

Nothing is templated here, since a template can run a lookup.
"""

from __future__ import annotations

import contextlib
import os
from typing import Any, Iterator, Mapping, NamedTuple

from . import core

_BUILTIN = ("ansible.builtin.", "ansible.legacy.")
# The modules that core's action plugins run, where that is not just the one of their own name.
_RUNS = {
    "copy": ("stat", "copy", "file"),
    "template": ("stat", "copy", "file"),
    "unarchive": ("stat", "unarchive"),
    "fetch": ("stat",),
    "shell": ("command",),
    "gather_facts": ("setup",),
    "meta": (),
}
_INCLUDES = ("include_tasks", "import_tasks", "include")
_BLOCKS = ("block", "rescue", "always")
_PLACE_KEYWORDS = (
    "environment",
    "delegate_to",
    "connection",
    "become",
    "become_user",
    "local_action",
)
_MAX_DEPTH = 8

UNKNOWN_PLACE = 1
PLAIN_PLACE = 0  # the play's hosts, as their login user, with nothing added to the environment


class Step(NamedTuple):
    module: str
    collections: tuple[str, ...] = ()
    place: int = UNKNOWN_PLACE  # equal for tasks whose modules get the same Python and environment
    certain: bool = False  # no condition or tag stands in its way


def place_of(task: Any) -> int:
    environment = [entry for entry in task.environment or () if entry]
    if not (environment or task.delegate_to or task.become):
        return PLAIN_PLACE
    return hash(
        repr((environment, task.delegate_to, task.connection, task.become, task.become_user))
    )


def _short(action: str) -> str:
    return action.rpartition(".")[2] if action.startswith(_BUILTIN) else action


def _steps(step: Step) -> Iterator[Step]:
    if _short(step.module) in _RUNS:
        for module in _RUNS[_short(step.module)]:
            yield step._replace(module=f"ansible.legacy.{module}")
    elif "{" not in step.module:
        yield step


def of_play(play: Any, selective: bool) -> Iterator[Step]:
    """Selective says that the command line picks tasks, by tag or otherwise."""
    if core.gathers_facts(play):
        plain = not (play.environment or play.become)
        yield Step("ansible.legacy.setup", (), PLAIN_PLACE if plain else UNKNOWN_PLACE, True)
    yield from _of_blocks(play.compile(), play, not selective)
    yield from _of_blocks([*play.compile_roles_handlers(), *play.handlers], play, False)


def _of_blocks(items: list[Any], play: Any, certain: bool) -> Iterator[Step]:
    for item in items:
        if hasattr(item, "rescue"):
            for part in _BLOCKS:
                yield from _of_blocks(getattr(item, part), play, certain and part != "rescue")
            continue
        step = step_of(item)
        step = step._replace(certain=certain and not item.when and "never" not in item.tags)
        if _short(step.module) in _INCLUDES:
            yield from _of_include(item.args, step, play, core.task_file(item), 0)
        else:
            yield from _steps(step)


def step_of(task: Any) -> Step:
    return Step("".join(task.action), tuple(map("".join, task.collections or ())), place_of(task))


def _of_include(arguments: Any, parent: Step, play: Any, beside: str, depth: int) -> Iterator[Step]:
    if isinstance(arguments, Mapping):
        arguments = arguments.get("_raw_params") or arguments.get("file")
    if isinstance(arguments, str) and "{" not in arguments and depth < _MAX_DEPTH:
        path = os.path.join(os.path.dirname(beside), arguments)
        yield from of_file(path, parent, play, depth + 1)


def of_file(path: str, parent: Step, play: Any, depth: int = 0) -> Iterator[Step]:
    """Reads a file of tasks that Ansible has not loaded, or not when the play began."""
    with contextlib.suppress(Exception):
        yield from _of_data(core.read_yaml(play, path), parent, play, path, depth)


def _of_data(tasks: Any, parent: Step, play: Any, path: str, depth: int) -> Iterator[Step]:
    for task in tasks or ():
        step = parent._replace(
            place=UNKNOWN_PLACE if any(key in task for key in _PLACE_KEYWORDS) else parent.place,
            certain=parent.certain and "when" not in task and "tags" not in task,
        )
        for key, value in task.items():
            if key in _BLOCKS:
                inner = step._replace(certain=step.certain and key != "rescue")
                yield from _of_data(value, inner, play, path, depth)
            elif _short(key) in _INCLUDES:
                yield from _of_include(value, step, play, path, depth)
            elif not core.is_task_keyword(key):
                yield from _steps(step._replace(module=key))
