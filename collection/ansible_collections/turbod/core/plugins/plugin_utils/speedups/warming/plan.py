"""Lists the modules that a play is likely to run. A wrong guess costs only time.

Nothing is templated here, since a template can run a lookup.
"""

from __future__ import annotations

import contextlib
import os
from typing import Any, Iterator, NamedTuple

from ...core import plays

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


def step_of(task: Any) -> Step:
    collections = tuple(map("".join, task.collections or ()))
    return Step("".join(task.action), collections, place_of(task))


class Reader:
    def __init__(self, play: Any) -> None:
        self._play = play
        self.files: list[str] = []  # the included files that it has read

    def of_play(self, selective: bool) -> Iterator[Step]:
        """Selective says that the command line picks tasks, by tag or otherwise."""
        play = self._play
        if plays.gathers_facts(play):
            plain = not (play.environment or play.become)
            yield Step("ansible.legacy.setup", (), PLAIN_PLACE if plain else UNKNOWN_PLACE, True)
        yield from self._of_blocks(play.compile(), not selective)
        yield from self._of_blocks([*play.compile_roles_handlers(), *play.handlers], False)

    def _of_blocks(self, items: list[Any], certain: bool) -> Iterator[Step]:
        for item in items:
            if hasattr(item, "rescue"):
                for part in _BLOCKS:
                    yield from self._of_blocks(getattr(item, part), certain and part != "rescue")
                continue
            step = step_of(item)
            step = step._replace(certain=certain and not item.when and "never" not in item.tags)
            if _short(step.module) in _INCLUDES:
                yield from self._of_include(item.args, step, plays.task_file(item))
            else:
                yield from _steps(step)

    def _of_include(self, arguments: Any, parent: Step, beside: str) -> Iterator[Step]:
        name = plays.included_file(arguments)
        if isinstance(name, str) and "{" not in name:
            yield from self.of_file(os.path.join(os.path.dirname(beside), name), parent)

    def of_file(self, path: str, parent: Step) -> Iterator[Step]:
        """Reads a file of tasks that Ansible had not loaded when the play began."""
        path = "".join(os.path.normpath(path))
        if path not in self.files:
            self.files.append(path)
            with contextlib.suppress(Exception):
                yield from self._of_data(plays.read_yaml(self._play, path), parent, path)

    def _of_data(self, tasks: Any, parent: Step, path: str) -> Iterator[Step]:
        for task in tasks or ():
            step = parent._replace(
                place=UNKNOWN_PLACE
                if any(key in task for key in _PLACE_KEYWORDS)
                else parent.place,
                certain=parent.certain and "when" not in task and "tags" not in task,
            )
            for key, value in task.items():
                if key in _BLOCKS:
                    inner = step._replace(certain=step.certain and key != "rescue")
                    yield from self._of_data(value, inner, path)
                elif _short(key) in _INCLUDES:
                    yield from self._of_include(value, step, path)
                elif not plays.is_task_keyword(key):
                    yield from _steps(step._replace(module=key))
