"""Reads plays and tasks, without templating anything."""

from __future__ import annotations

import os
import sys
from typing import Any, Mapping

import ansible.constants as C

from .gate import Feature, has, uses
from .process import option

PLAYS = Feature(
    "reading plays ahead",
    uses("ansible.playbook.base:FieldAttributeBase.__init__", "_uuid _loader _variable_manager"),
    uses("ansible.playbook.task:Task.__init__", "_parent"),
    has("ansible.playbook.task:Task.get_path", "self"),
    uses("ansible.vars.manager:VariableManager.__init__", "_inventory"),
    uses("ansible.playbook.task_include:TaskInclude.check_options", "_raw_params"),
    has("ansible.playbook.handler:Handler._valid_attrs", until=13),
)


def gathers_facts(play: Any) -> bool:
    if play.gather_facts is None:
        return C.DEFAULT_GATHERING != "explicit"
    return bool(play.gather_facts)


def is_same_play(one: Any, other: Any) -> bool:
    """Each batch of a play's hosts gets its own copy."""
    return one._uuid == other._uuid


def task_file(task: Any) -> str:
    return os.path.normpath("".join(task.get_path()).rpartition(":")[0])


def is_included(task: Any) -> bool:
    """Reports whether a task was loaded while the play ran."""
    while task is not None:
        task = task._parent
        if getattr(task, "statically_loaded", True) is False:
            return True
    return False


def included_file(arguments: Any) -> Any:
    if isinstance(arguments, Mapping):
        return arguments.get("_raw_params") or arguments.get("file")
    return arguments


def read_yaml(play: Any, path: str) -> Any:
    return play._loader.load_from_file(path)


def base_directory(play: Any) -> str:
    """Local modules start here."""
    return os.path.abspath(play._loader.get_basedir())


def is_task_keyword(key: str) -> bool:
    from ansible.playbook.handler import Handler

    keywords = getattr(Handler, "fattributes", None) or Handler._valid_attrs
    return key in keywords or key.startswith("with_")


def local_python(play: Any) -> str:
    """Guesses the Python of the play's local hosts, if it has any, without running a vars plugin."""
    from ansible.inventory.helpers import get_group_vars

    if "mitogen" in play.strategy:
        return ""
    manager = play._variable_manager
    for host in manager._inventory.get_hosts(play.hosts)[:20]:
        known = {
            **get_group_vars(host.get_groups()),
            **host.vars,
            **play.vars,
            **manager.extra_vars,
        }
        connection = known.get("ansible_connection") or play.connection or option("connection")
        if str(connection).rpartition(".")[2] == "local" and not known.get("ansible_become"):
            python = "".join(known.get("ansible_python_interpreter") or C.INTERPRETER_PYTHON)
            if python.strip("{} ") == "ansible_playbook_python":
                return sys.executable
            return python if os.path.isabs(python) else ""
    return ""
