"""Lends each task the copies of its facts that the host's last task had, since that left them as they were.

Listed code never changes a variable. Before any other runs, all loans become gifts.
"""

from __future__ import annotations

import contextlib
import contextvars
import functools
import operator
from typing import Any, Dict, Iterator, Tuple

from . import variables
from .gate import Feature, has, module, uses

_CLEAN, _MANAGER = "ansible.vars.clean", "ansible.vars.manager"
FACTS = Feature(
    "keeping copies of facts",
    has(f"{_MANAGER}:VariableManager.get_vars", "self play host task", since=19),
    has(f"{_CLEAN}:module_response_deepcopy", "v", since=19),
    has(f"{_MANAGER}:clean_facts", "facts", since=19),
    has(f"{_MANAGER}:namespace_facts", "facts", since=19),
    uses("ansible.plugins.strategy:StrategyBase._execute_meta", "get_vars _hosts_cache", since=19),
)
_FROM_STRATEGY = "_hosts"  # an argument of get_vars that only the strategies give

# Of the facts that are lists or dictionaries: those under ansible_facts, and those among the variables.
_Copies = Tuple[Dict[str, Any], Dict[str, Any]]

is_wanted = False  # in this play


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
        self.spare: _Copies | None = None

    def are(self, facts: dict[str, Any]) -> bool:
        contents = [*facts, *facts.values()]
        return len(contents) == len(self._contents) and all(
            map(operator.is_, contents, self._contents)
        )

    def take_copies(self) -> _Copies:
        spare, self.spare = self.spare, None
        if spare:
            return spare
        copy = module(_CLEAN).module_response_deepcopy
        nested = {
            short: fact
            for short, fact in self._namespaced.items()
            if isinstance(fact, (dict, list)) and self._names[short] not in self._copied
        }
        return copy(nested), {self._names[short]: copy(fact) for short, fact in nested.items()}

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


class _Loan:
    """What one call of get_vars got in place of new copies."""

    def __init__(self, host: str, has_copies: bool) -> None:
        self.host, self.has_copies = host, has_copies
        self.facts: _Facts | None = None
        self.copies: _Copies = {}, {}
        self.cleaned: dict[str, Any] = {}


_hosts: dict[str, _Facts] = {}
_asked: contextvars.ContextVar[_Loan | None] = contextvars.ContextVar("asked", default=None)
_current: contextvars.ContextVar[_Loan | None] = contextvars.ContextVar("loan", default=None)
_latest: list[_Loan] = []  # the strategy's, until a task starts with it


@contextlib.contextmanager
def in_task() -> Iterator[None]:
    """Surrounds the task whose variables the strategy has just made, or the start of its fork."""
    loan = _latest.pop() if _latest else None
    try:
        yield
    finally:
        if loan and loan.facts:
            loan.facts.spare = loan.copies


def stop() -> None:
    _hosts.clear()


@contextlib.contextmanager
def originals(host: str) -> Iterator[dict[str, Any]]:
    """Has get_vars copy no fact, so nothing else may see what it returns.

    It also puts in the dictionary those that it made variables of.
    """
    loan = _Loan(host, has_copies=False)
    token = _asked.set(loan)
    try:
        yield loan.cleaned
    finally:
        _asked.reset(token)


def install() -> None:
    manager = module(_MANAGER)
    real_get, real_namespace = manager.VariableManager.get_vars, manager.namespace_facts
    real_clean = manager.clean_facts

    @functools.wraps(real_get)
    def get_vars(self: Any, play: Any = None, host: Any = None, *args: Any, **kwargs: Any) -> Any:
        loan = _asked.get()
        if is_wanted and host and _FROM_STRATEGY in kwargs:
            loan = _Loan(host.name, has_copies=True)
            _latest[:] = [loan]
        token = _current.set(loan)
        try:
            return real_get(self, play, host, *args, **kwargs)
        finally:
            _current.reset(token)

    def namespace_facts(facts: Any) -> Any:
        loan = _current.get()
        if not loan or type(facts) is not dict:
            return real_namespace(facts)
        if loan.host not in _hosts or not _hosts[loan.host].are(facts):
            _hosts[loan.host] = _Facts(facts, real_namespace, real_clean)
        loan.facts = _hosts[loan.host]
        if loan.has_copies:
            loan.copies = loan.facts.take_copies()
        found = loan.facts.namespaced(facts)
        found.update(loan.copies[0])
        return {"ansible_facts": found}

    def clean_facts(facts: Any) -> Any:
        loan = _current.get()
        if not loan or not loan.facts:
            return real_clean(facts)
        found = loan.facts.cleaned(facts)
        if loan.has_copies:
            found.update(item for item in loan.copies[1].items() if item[0] in found)
        else:
            loan.cleaned.update(found)
        return found

    manager.VariableManager.get_vars = get_vars
    manager.namespace_facts, manager.clean_facts = namespace_facts, clean_facts
