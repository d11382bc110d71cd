"""Builds a host's variables once for each task, where stock Ansible does at each `hostvars[host]`.

Each such view must still have copies of its own, of all that building makes anew. It gets each when
that is read, and all before any template of its own, or any code that is not listed, could reach them.
"""

from __future__ import annotations

import contextlib
import contextvars
import copy
import functools
import weakref
from typing import Any, Iterable, Iterator

import ansible.constants as C

from . import kept_facts, variables
from .gate import Feature, has, module, uses

_WARNINGS, _HOSTVARS = "ansible._internal._display_utils", "ansible.vars.hostvars"
_ABOVE_FACTS = "_vars_cache _nonpersistent_fact_cache _extra_vars"
HOSTVARS = Feature(
    "keeping hosts' variables",
    has(f"{_HOSTVARS}:HostVars.raw_get", "self host_name", since=19),
    uses(f"{_HOSTVARS}:HostVars.__init__", "_loader _variable_manager", since=19),
    has(f"{_HOSTVARS}:HostVarsVars.__init__", "self variables loader host", since=19),
    uses(f"{_HOSTVARS}:HostVarsVars.__getitem__", "_vars", since=19),
    uses("ansible.vars.manager:VariableManager.__init__", _ABOVE_FACTS, since=19),
    has(f"{_WARNINGS}:DeferredWarningContext.current", since=19),
)


class _Task:
    def __init__(self) -> None:
        self.shares = C.DEFAULT_HASH_BEHAVIOUR == "replace"  # merging makes any dictionary anew
        self.warnings: object = None
        self.hosts: dict[str, tuple[dict[str, Any], set[str]]] = {}  # with the names to copy
        self.views: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


_task: contextvars.ContextVar[_Task | None] = contextvars.ContextVar("kept", default=None)


@contextlib.contextmanager
def in_task() -> Iterator[None]:
    """Surrounds a task, or the start of its fork."""
    token = _task.set(_Task())
    try:
        yield
    finally:
        _task.reset(token)


def stop() -> None:
    task = _task.get()
    if task and task.shares:
        task.shares = False
        for view in list(task.views.values()):
            _make_copies(view, view.turbod_uncopied)


def _make_copies(view: Any, names: Iterable[str]) -> None:
    deep_copy = module("ansible.vars.clean").module_response_deepcopy
    for name in list(names):
        view.turbod_uncopied.remove(name)
        new = view._vars[name] = copy.copy(view._vars[name])  # which keeps its tags
        for key, item in new.items() if isinstance(new, dict) else enumerate(new):
            if isinstance(item, (dict, list)):
                new[key] = deep_copy(item)


def _build(hostvars: Any, host: str) -> tuple[Any, set[str]]:
    with kept_facts.originals(host) as facts:
        found = hostvars.raw_get(host)
    if not isinstance(found, dict):
        return None, set()
    manager = hostvars._variable_manager
    anew = {name for name, fact in facts.items() if isinstance(fact, (dict, list))}
    anew = {name for name in anew if found[name] == facts[name]} | {"ansible_facts", "group_names"}
    above = (manager._vars_cache.get(host, ()), manager._nonpersistent_fact_cache.get(host, ()))
    anew = anew.difference(*above, manager._extra_vars)
    return found, {name for name in anew if isinstance(found.get(name), (dict, list))}


def _holds_no_template(value: Any) -> bool:
    """Only a tagged text can be one."""
    if isinstance(value, str):
        return "{" not in value and "#" not in value
    if isinstance(value, (dict, list)):
        return variables.is_plain([*(value.values() if isinstance(value, dict) else value)])
    return value is None or isinstance(value, (int, float))


def install() -> None:
    hostvars, warnings = module(_HOSTVARS), module(_WARNINGS)
    real_view, real_value = hostvars.HostVars.__getitem__, hostvars.HostVarsVars.__getitem__

    @functools.wraps(real_view)
    def get_view(self: Any, key: Any) -> Any:
        task = _task.get()
        if not task or not task.shares or not isinstance(key, str):
            return real_view(self, key)
        # Building them may warn, and each item of a loop has its own warnings.
        current = warnings.DeferredWarningContext.current(optional=True)
        if current is not task.warnings:
            task.warnings, task.hosts = current, {}
        if key not in task.hosts:
            task.hosts[key] = _build(self, key)
        found, uncopied = task.hosts[key]
        if found is None:
            del task.hosts[key]
            return real_view(self, key)
        view = hostvars.HostVarsVars(found.copy(), loader=self._loader, host=key)
        view.turbod_uncopied, task.views[id(view)] = uncopied.copy(), view
        if not task.shares:  # a vars plugin of the user's ran
            _make_copies(view, uncopied)
        return view

    @functools.wraps(real_value)
    def get_value(self: Any, key: Any) -> Any:
        uncopied = vars(self).get("turbod_uncopied")
        if uncopied:
            is_plain = _holds_no_template(self._vars.get(key))
            _make_copies(self, uncopied & {key} if is_plain else uncopied)
        return real_value(self, key)

    hostvars.HostVars.__getitem__, hostvars.HostVarsVars.__getitem__ = get_view, get_value
