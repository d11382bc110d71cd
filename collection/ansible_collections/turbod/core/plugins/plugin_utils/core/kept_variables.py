"""Spares a task copies of its facts and of hosts' variables, while only listed code sees them.

That code never changes a variable. Before any other runs, the task gets copies as in stock Ansible.
"""

from __future__ import annotations

import contextvars
import functools
import operator
from typing import Any, Callable

from . import variables
from .gate import Feature, has, module, uses

_WARNINGS, _MANAGER = "ansible._internal._display_utils", "ansible.vars.manager"
_TEMPLATING = "ansible._internal._templating._utils"
KEPT = Feature(
    "keeping hosts' variables",
    has("ansible.vars.hostvars:HostVars.raw_get", "self host_name", since=19),
    has(f"{_WARNINGS}:DeferredWarningContext.current", since=19),
    has(f"{_TEMPLATING}:TemplateContext.current", since=19),
    has(f"{_MANAGER}:VariableManager.get_vars", "self play host task", since=19),
    has("ansible.vars.clean:module_response_deepcopy", "v", since=19),
    has(f"{_MANAGER}:clean_facts", "facts", since=19),
    has(f"{_MANAGER}:namespace_facts", "facts", since=19),
    uses("ansible.plugins.strategy:StrategyBase._execute_meta", "get_vars _hosts_cache", since=19),
)
_FROM_STRATEGY = "_hosts"  # an argument of get_vars that only the strategies give

is_wanted = False  # in this play


class _Task:
    def __init__(self, borrowed: list[dict[str, Any]], shares: bool) -> None:
        self.borrowed = borrowed  # dictionaries of facts that share their values with another
        self.shares = shares
        self.warnings: object = None
        self.hosts: dict[str, tuple[dict[str, Any], Callable[[], Any]]] = {}  # and their makers


_task: contextvars.ContextVar[_Task | None] = contextvars.ContextVar("kept", default=None)
# While get_vars runs: the host whose facts may be shared, and who must know of it.
_lending: contextvars.ContextVar[tuple[str, list[dict[str, Any]]] | None] = contextvars.ContextVar(
    "lending", default=None
)


def in_task(work: Callable[[], None], shares: bool = True) -> None:
    """Surrounds the task whose variables the strategy has just made, or the start of its fork."""
    made = _task.get()
    token = _task.set(_Task(made.borrowed if made else [], shares))
    try:
        work()
    finally:
        _task.reset(token)


def stop() -> None:
    task = _task.get()
    if task:
        task.shares = False
        copy = module("ansible.vars.clean").module_response_deepcopy
        while task.borrowed:
            facts = task.borrowed.pop()
            facts.update({name: copy(fact) for name, fact in facts.items() if _is_shared(fact)})
        if task.hosts:
            _renew_hostvars(task)


def _renew_hostvars(task: _Task) -> None:
    """A lookup in another host's variable gets that host's variables. Most tasks start again instead."""
    context = module(_TEMPLATING).TemplateContext.current(optional=True)
    given = context.templar.available_variables if context else {}
    for kept, make in task.hosts.values():
        if isinstance(given, dict) and given.get("ansible_facts") is kept["ansible_facts"]:
            shared = {name for name, value in given.items() if kept.get(name) is value}
            given.update(item for item in make().items() if item[0] in shared)


def _is_shared(fact: Any) -> bool:
    """Ansible's copy of such a value is its equal in every way."""
    return not isinstance(fact, (dict, list, tuple, set)) or variables.is_plain(fact)


class _Facts:
    """One host's facts, as Ansible puts them under ansible_facts, and among the variables."""

    def __init__(self, facts: dict[str, Any], namespace: Any, clean: Any) -> None:
        self._contents = [*facts, *facts.values()]
        self._names = namespace({name: name for name in facts})["ansible_facts"]
        self._namespaced = {short: facts[name] for short, name in self._names.items()}
        self._copied = [name for name, fact in facts.items() if not _is_shared(fact)]
        self._namespace, self._clean = namespace, clean
        self._plugins: object = None
        self._cleaned: dict[str, Any] = {}
        self._unusual: list[str] = []

    def are(self, facts: dict[str, Any]) -> bool:
        contents = [*facts, *facts.values()]
        return len(contents) == len(self._contents) and all(
            map(operator.is_, contents, self._contents)
        )

    def namespaced(self, facts: dict[str, Any]) -> dict[str, Any]:
        found = self._namespaced.copy()
        if self._copied:
            copies = self._namespace({name: facts[name] for name in self._copied})["ansible_facts"]
            found.update(item for item in copies.items() if self._names[item[0]] in self._copied)
        return found

    def cleaned(self, facts: dict[str, Any]) -> dict[str, Any]:
        """A fact that is named like a connection's option is dropped, each time with a warning."""
        plugins = list(module("ansible.vars.clean").connection_loader.all(path_only=True))
        if plugins != self._plugins:
            allowed = self._clean(dict.fromkeys(facts))
            refused = [name for name in facts.keys() - allowed if not name.startswith("_ansible_")]
            self._plugins, self._unusual = plugins, [*self._copied, *refused]
            self._cleaned = {name: facts[name] for name in allowed}
        found = self._cleaned.copy()
        if self._unusual:
            found.update(self._clean({name: facts[name] for name in self._unusual}))
        return found


def install() -> None:
    _share_facts()
    _keep_hostvars()


def _share_facts() -> None:
    manager = module(_MANAGER)
    real_get, real_namespace = manager.VariableManager.get_vars, manager.namespace_facts
    real_clean = manager.clean_facts
    hosts: dict[str, _Facts] = {}

    @functools.wraps(real_get)
    def get_vars(self: Any, play: Any = None, host: Any = None, *args: Any, **kwargs: Any) -> Any:
        task = _task.get()
        shares = bool(task and task.shares)
        if is_wanted and _FROM_STRATEGY in kwargs and not shares:
            task, shares = _Task([], shares=False), True
            _task.set(task)
        borrowed = task.borrowed if task and play else []  # see _renew_hostvars
        token = _lending.set((host.name, borrowed) if host and shares else None)
        try:
            return real_get(self, play, host, *args, **kwargs)
        finally:
            _lending.reset(token)

    def namespace_facts(facts: Any) -> Any:
        lending = _lending.get()
        if not lending or type(facts) is not dict:
            return real_namespace(facts)
        name, borrowed = lending
        if name not in hosts or not hosts[name].are(facts):
            hosts[name] = _Facts(facts, real_namespace, real_clean)
        found = hosts[name].namespaced(facts)
        borrowed += (found, facts)
        return {"ansible_facts": found}

    def clean_facts(facts: Any) -> Any:
        lending = _lending.get()
        if not lending or type(facts) is not dict:
            return real_clean(facts)
        return hosts[lending[0]].cleaned(facts)

    manager.VariableManager.get_vars = get_vars
    manager.namespace_facts, manager.clean_facts = namespace_facts, clean_facts


def _keep_hostvars() -> None:
    kind, warnings = module("ansible.vars.hostvars").HostVars, module(_WARNINGS)
    real = kind.raw_get

    @functools.wraps(real)
    def raw_get(self: Any, host_name: Any) -> Any:
        task = _task.get()
        if not task or not task.shares or not isinstance(host_name, str):
            return real(self, host_name)
        # Building them may warn, and each item of a loop has its own warnings.
        current = warnings.DeferredWarningContext.current(optional=True)
        if current is not task.warnings:
            task.warnings, task.hosts = current, {}
        if host_name not in task.hosts:
            found = real(self, host_name)
            if not isinstance(found, dict) or "ansible_facts" not in found:
                return found
            task.hosts[host_name] = found, functools.partial(real, self, host_name)
        return task.hosts[host_name][0].copy()

    kind.raw_get = raw_get
