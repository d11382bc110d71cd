"""Gives a task that has no fork what a fork would: Ansible's state as it was at the task's start.

The task and its variables are copied. The few attributes of shared objects that a task or the
strategy may change are kept for each task, and read from there by its thread alone. Templates
cannot change a variable, since from core 2.19 they work on copies.
"""

from __future__ import annotations

import contextlib
import contextvars
import copy
import functools
import sys
from typing import Any, Callable, Iterable, Iterator

import ansible.constants as C
from ansible.utils.display import Display

from .gate import Feature, has, module, uses

_VARIABLES = "ansible.vars.manager:VariableManager"
_INVENTORY = "ansible.inventory.manager:InventoryManager"
_LOADER = "ansible.plugins.loader:PluginLoader"
_LOADER_STATE = "_extra_dirs _paths _plugin_path_cache _searched_paths _plugin_instance_cache"
_ACCESS = "ansible._internal._templating._access"
STATE = Feature(
    "keeping tasks apart without a fork",
    uses(f"{_VARIABLES}.__init__", "_nonpersistent_fact_cache _vars_cache _fact_cache", since=19),
    uses(f"{_INVENTORY}.__init__", "_inventory _pattern_cache _hosts_patterns_cache", since=19),
    uses("ansible.plugins.cache.memory:CacheModule.__init__", "_cache", since=19),
    uses("ansible.parsing.dataloader:DataLoader.__init__", "_FILE_CACHE _tempfiles", since=19),
    uses("ansible.config.manager:ConfigManager.__init__", "_errors _plugins", since=19),
    uses("ansible.playbook.play:Play.__init__", "_removed_hosts", since=19),
    uses("ansible.playbook.task:Task.__init__", "_parent", since=19),
    uses("ansible.utils.display:Display.set_queue", "_final_q", since=19),
    uses(f"{_LOADER}.__init__", _LOADER_STATE, since=19),
    has(f"{_LOADER}._load_module_source", "self python_module_name path", since=19),
    has(f"{_LOADER}._load_config_defs", "self name module path", since=19),
    has(f"{_INVENTORY}.add_dynamic_group", since=19),
    has(f"{_ACCESS}:AnsibleAccessContext._contextvar", since=19),
)

_VARS_FILES = "ansible.plugins.vars.host_group_vars"
_VARS_FILES_CACHES = ("CANONICAL_PATHS", "FOUND", "NAK")
_CONTAINERS = (list, dict, set)

_own: contextvars.ContextVar[dict[int, dict[str, Any]]] = contextvars.ContextVar(
    "own",
    default={},  # noqa: B039 - it is never written
)


class _OwnAttribute:
    """Stands in a class for an attribute of which each task has its own."""

    def __init__(self, name: str, inherited: list[Any]) -> None:
        self._name, self._inherited = name, inherited

    def __get__(self, owner: Any, _: type | None = None) -> Any:
        try:
            return (_own.get().get(id(owner)) or owner.__dict__)[self._name]
        except (KeyError, AttributeError):
            if self._inherited:
                return self._inherited[0]
            raise AttributeError(self._name) from None

    def __set__(self, owner: Any, value: Any) -> None:
        (_own.get().get(id(owner)) or owner.__dict__)[self._name] = value


def _make_own(kind: type, name: str) -> None:
    if not isinstance(vars(kind).get(name), _OwnAttribute):
        inherited = [getattr(kind, name)] if hasattr(kind, name) else []
        setattr(kind, name, _OwnAttribute(name, inherited))


def twin(original: Any) -> Any:
    """Returns another object with the same attributes."""
    new = object.__new__(type(original))
    new.__dict__.update(original.__dict__)
    return new


def _copy(original: Any) -> Any:
    """Also copies the lists and dictionaries that the object holds, but not what they hold."""
    new = twin(original)
    for name, value in original.__dict__.items():
        if isinstance(value, _CONTAINERS):
            new.__dict__[name] = value.copy()
    return new


def _copy_task(task: Any) -> Any:
    """Running a task also fills in the templates of its blocks and includes."""
    new = _copy(task)
    if getattr(task, "loop", None) is not None:
        new.loop_control = _copy(task.loop_control)
    if task._parent is not None:
        new._parent = _copy_task(task._parent)
    return new


def facts_are_in_memory(manager: Any) -> bool:
    return type(manager._fact_cache).__module__ == "ansible.plugins.cache.memory"


class Snapshot:
    """Takes WorkerProcess's arguments, and has copies of them in `arguments`."""

    def __init__(self, arguments: dict[str, Any], queue: Any) -> None:
        self.arguments = {
            **arguments,
            "final_q": queue,
            "task_vars": arguments["task_vars"].copy(),
            "host": twin(arguments["host"]),
            "task": _copy_task(arguments["task"]),
            "play_context": twin(arguments["play_context"]),
        }
        self._owners: list[Any] = []
        self._values: dict[int, dict[str, Any]] = {}
        manager, loader = arguments["variable_manager"], arguments["loader"]
        loader._tempfiles = set()  # as WorkerProcess does
        self._take(loader, "_FILE_CACHE", "_tempfiles")
        self._take(C.config, "DEPRECATED", "WARNINGS", "_errors")
        self._take(arguments["task"].get_play(), "_removed_hosts")
        self._take(manager, "_nonpersistent_fact_cache", "_vars_cache")
        if facts_are_in_memory(manager):
            self._take(manager._fact_cache, "_cache")
        self._take(Display(), _final_q=queue)
        data = twin(manager._inventory._inventory)  # it may get an implicit localhost
        self._inventory = self._take(
            manager._inventory, "_pattern_cache", "_hosts_patterns_cache", _inventory=data
        )
        self.shares_inventory = True
        self._plugin = vars(sys.modules[_VARS_FILES]) if _VARS_FILES in sys.modules else {}
        self._caches = {
            name: self._plugin[name].copy() for name in _VARS_FILES_CACHES if self._plugin
        }

    def _take(self, owner: Any, *copied: str, **given: Any) -> dict[str, Any]:
        values = {**{name: getattr(owner, name).copy() for name in copied}, **given}
        for name in values:
            _make_own(type(owner), name)
        self._owners.append(owner)
        self._values[id(owner)] = values
        return values

    def enter(self) -> None:
        """Runs in the task's thread."""
        _own.set(self._values)
        # A copy of the main thread's context holds the same list of templates under way.
        kind = module(_ACCESS).AnsibleAccessContext
        kind._contextvar.set(kind())

    def settle(self) -> None:
        """Runs in the task's fork, where every thread must see this state."""
        for owner in self._owners:
            owner.__dict__.update(self._values[id(owner)])
        _own.set({})

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Surrounds each turn, for a module's variables, which no thread can have for itself."""
        shared = {name: self._plugin[name] for name in self._caches}
        self._plugin.update(self._caches)
        try:
            yield
        finally:
            self._plugin.update(shared)

    def keep_plugins(self, loader: Any) -> None:
        """A new directory replaces most of what the loader holds, and adds to one list."""
        if id(loader) not in self._values:
            names = [*_LOADER_STATE.split(), "_cached_non_collection_wrappers"]
            held = {name: copy.copy(vars(loader)[name]) for name in names if name in vars(loader)}
            self._take(loader, **held)

    def keep_inventory(self, twins: dict[int, Any]) -> None:
        data = self._inventory["_inventory"]
        data.hosts = {name: twins[id(host)] for name, host in data.hosts.items()}
        data.groups = {name: twins[id(group)] for name, group in data.groups.items()}
        data.localhost = twins.get(id(data.localhost), data.localhost)
        self._inventory.update(_pattern_cache={}, _hosts_patterns_cache={})
        self.shares_inventory = False


def lend_plugins() -> None:
    """Ansible keeps one module for each plugin's name, so a role's plugin cannot replace one that
    the main process has loaded. It must still replace one that only tasks have."""
    kind = module("ansible.plugins.loader").PluginLoader
    real_load, real_define = kind._load_module_source, kind._load_config_defs
    lent: set[str] = set()

    @functools.wraps(real_load)
    def _load_module_source(self: Any, *, python_module_name: str, path: str) -> Any:
        name = python_module_name
        if name in lent and sys.modules[name].__file__ != path:
            lent.remove(name)
            del sys.modules[name]
            C.config._plugins.get(self.type, {}).pop(name.rpartition(".")[2], None)
        if name in sys.modules or not _own.get():
            return real_load(self, python_module_name=name, path=path)
        earlier = set(sys.modules)
        loaded = real_load(self, python_module_name=name, path=path)
        lent.update(each for each in sys.modules.keys() - earlier if each.startswith(self.package))
        return loaded

    @functools.wraps(real_define)
    def _load_config_defs(self: Any, name: str, module: Any, path: str) -> None:
        if not _own.get():
            lent.discard(module.__name__)
        real_define(self, name, module, path)

    kind._load_module_source, kind._load_config_defs = _load_module_source, _load_config_defs


def _copy_inventory(data: Any) -> dict[int, Any]:
    """Returns a twin for each host and group, by its id. The twins refer only to each other."""
    members = (*data.hosts.values(), *data.groups.values(), data.localhost)
    twins = {id(member): _copy(member) for member in members if member is not None}
    for member in twins.values():
        for value in vars(member).values():
            if isinstance(value, list):
                value[:] = [twins.get(id(item), item) for item in value]
    return twins


def copy_on_write(waiting: Callable[[], Iterable[Snapshot]]) -> None:
    """Has the strategy change copies of what the snapshots of the waiting tasks share with it."""

    def before(kind: Any, name: str, step: Callable[..., None]) -> None:
        real = getattr(kind, name)

        @functools.wraps(real)
        def method(self: Any, *args: Any, **kwargs: Any) -> Any:
            step(self, *args, **kwargs)
            return real(self, *args, **kwargs)

        setattr(kind, name, method)

    def renew(table: Callable[[Any], dict[str, Any]]) -> Callable[..., None]:
        def step(manager: Any, host: str, *_: Any, **__: Any) -> None:
            held = table(manager)
            if host in held and any(waiting()):
                held[host] = held[host].copy()

        return step

    def facts(manager: Any) -> dict[str, Any]:
        return manager._fact_cache._cache if facts_are_in_memory(manager) else {}

    def part(inventory: Any, *_: Any, **__: Any) -> None:
        sharing = [snapshot for snapshot in waiting() if snapshot.shares_inventory]
        twins = _copy_inventory(inventory._inventory) if sharing else {}
        for snapshot in sharing:
            snapshot.keep_inventory(twins)

    def keep_plugins(loader: Any, *_: Any, **__: Any) -> None:
        for snapshot in waiting():
            snapshot.keep_plugins(loader)

    before(module("ansible.plugins.loader").PluginLoader, "add_directory", keep_plugins)
    variables = module("ansible.vars.manager").VariableManager
    before(variables, "set_host_facts", renew(facts))
    before(variables, "set_host_variable", renew(lambda each: each._vars_cache))
    before(variables, "set_nonpersistent_facts", renew(lambda each: each._nonpersistent_fact_cache))
    for name in ("add_dynamic_host", "add_dynamic_group", "refresh_inventory"):
        before(module("ansible.inventory.manager").InventoryManager, name, part)
