"""The list of code that may run in Ansible's main process, and the doors to all other code.

We have read what is listed: it keeps no state, writes to no stream, uses no signal, starts no
process and does not block. Each door tells of anything else before it runs.
"""

from __future__ import annotations

import contextlib
import datetime
import functools
import inspect
import os
import stat
import sys
import time
import types
import typing
import warnings
from typing import Any, Callable, Iterator

import ansible.constants as C
import jinja2.utils
from ansible.plugins import loader

from .. import turns
from . import container_plugins, early_plugins, strategy, task_state
from .gate import Feature, has, module, uses

_LOADER, _JINJA = "ansible.plugins.loader", "ansible._internal._templating"
_FILES, _TIMEOUT = "ansible.parsing.dataloader", "ansible._internal._errors._task_timeout"
_CONNECTION = "ansible.plugins.connection:ConnectionBase"
DOORS = Feature(
    "noticing code that needs a fork",
    has(f"{_LOADER}:PluginLoader._load_module_source", "self python_module_name path", since=19),
    has(f"{_LOADER}:PluginLoader._load_config_defs", "self name module path", since=19),
    has(f"{_LOADER}:PluginLoader._find_plugin_legacy", "self name ...", since=19),
    uses(f"{_LOADER}:PluginLoader.__init__", "_plugin_instance_cache", since=19),
    uses(f"{_LOADER}:PluginLoader._update_object", "_original_path", since=19),
    has(f"{_LOADER}:_get_collection_metadata", "collection_name", since=19),
    has(f"{_JINJA}._jinja_plugins:JinjaPluginIntercept._invoke_plugin", "instance", since=19),
    has(f"{_JINJA}._jinja_bits:_TemplateConfig.sandbox_mode", since=19),
    has(f"{_FILES}:DataLoader._get_file_contents", "self file_name", since=19),
    has(f"{_TIMEOUT}:TaskTimeoutError.alarm_timeout", "timeout", since=19),
    has("ansible.executor.module_common:_locking.named_mutex", "path", since=19),
    has(f"{_JINJA}._jinja_bits:AnsibleEnvironment.is_safe_callable", since=19),
    has(f"{_FILES}:DataLoader.get_real_file", since=19),
    has("ansible.vars.manager:VariableManager.get_vars", since=19),
    *(
        has(f"{_CONNECTION}.{name}", since=19)
        for name in ("exec_command", "put_file", "fetch_file")
    ),
)

_PLUGINS = {
    "action": """assert command copy debug dnf fail gather_facts include_vars normal package service
        set_fact set_stats shell template unarchive uri validate_argument_spec""",
    "become": "su sudo",
    "connection": "local ssh",
    "doc_fragments": "connection_pipelining shell_common shell_windows",
    "filter": "core encryption mathstuff urls urlsplit",
    "lookup": """config dict env file fileglob first_found indexed_items ini inventory_hostnames items
        list nested sequence subelements template together unvault varnames vars""",
    "shell": "cmd powershell sh",
    "test": "core files mathstuff uri",
    "vars": "host_group_vars",
}
# They are slow, load a library, or draw on the process's random numbers.
_UNLISTED_FILTERS = ("password_hash", "shuffle", "unvault", "vault")
# A plugin that replaces a method of these would run in every task.
_RUNNERS = """executor.process.worker:WorkerProcess executor.task_executor:TaskExecutor
    executor.task_queue_manager:FinalQueue parsing.dataloader:DataLoader playbook.task:Task
    playbook.play_context:PlayContext plugins.action:ActionBase plugins.connection:ConnectionBase
    plugins.loader:PluginLoader plugins.lookup:LookupBase template:Templar utils.display:Display
    vars.manager:VariableManager vars.hostvars:HostVars"""
_UNCHANGING = (
    str,
    bytes,
    int,
    float,
    tuple,
    range,
    datetime.date,
    datetime.time,
    datetime.timedelta,
)
_COPIES = ("jinja2.", "ansible.vars.hostvars")
_COLLECTIONS = "ansible_collections"
_MAX_FILE = 1 << 20

_CORE = os.path.dirname(C.__file__) + os.sep
_OURS = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))) + os.sep
_KNOWN = (_CORE, _OURS, contextlib.__file__, typing.__file__, "<")
_LISTED = {
    f"{_CORE}plugins/{kind}/{name}.py" for kind, names in _PLUGINS.items() for name in names.split()
} | {f"{_OURS}vars/hook.py"}

Door = Callable[[str], None]


def replaced_core() -> str:
    """Returns why every task would run code that is not listed, or nothing."""
    config = module(f"{_JINJA}._jinja_bits")._TemplateConfig
    if config.sandbox_mode.name != "DEFAULT" or not all(
        name.startswith("jinja2.ext.") for name in config.jinja_extensions
    ):
        return "templates have an extension, or no sandbox"
    for place, _, name in (each.partition(":") for each in _RUNNERS.split()):
        kind = getattr(module(f"ansible.{place}"), name, None)
        if kind is None:
            return "turbod does not know this ansible-core"
        for method in vars(kind).values():
            code = getattr(getattr(method, "__func__", method), "__code__", None)
            if not kind.__module__.startswith("ansible.") or (
                code and not code.co_filename.startswith(_KNOWN)
            ):
                return f"a plugin has changed Ansible's {name}"
    return ""


def _before(owner: Any, name: str, step: Callable[..., object]) -> None:
    real, found = getattr(owner, name), inspect.getattr_static(owner, name)

    @functools.wraps(real)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        step(*args, **kwargs)
        return real(*args, **kwargs)

    is_method = isinstance(owner, types.ModuleType) or isinstance(found, types.FunctionType)
    setattr(owner, name, guarded if is_method else staticmethod(guarded))


def watch_plugins(unlisted: Door, working: Callable[[], None]) -> None:
    """Calls `working` often, in a task that computes much."""

    def loading(kind: Any, name: str, path: str) -> None:
        if not turns.current():
            container_plugins.keep(name)
        if path not in _LISTED and not (turns.current() and container_plugins.lend_plugin(path)):
            unlisted(f"{kind.type} plugin {os.path.basename(path).rpartition('.')[0]}")
        working()

    def executing(kind: Any, python_module_name: str, path: str) -> None:
        loading(kind, python_module_name, path)

    def invoking(plugin: Any, *_: Any, **__: Any) -> None:
        name = plugin.ansible_name
        collection, _dot, short = name.rpartition(".")
        if collection != "ansible.builtin" or short in _UNLISTED_FILTERS:
            unlisted(f"{plugin.plugin_type} plugin {name}")
        working()

    def reading_variables(manager: Any, *_: Any, **__: Any) -> None:
        for name, (plugin, _context) in loader.vars_loader._plugin_instance_cache.items():
            if plugin is None or plugin._original_path not in _LISTED:
                unlisted(f"vars plugin {name}")
                return
        if not task_state.facts_are_in_memory(manager):
            unlisted("it reads another host's facts from the fact cache")
        working()

    def calling(_: Any, function: Any) -> None:
        owner = getattr(function, "__self__", None)
        is_copy = isinstance(owner, (dict, list)) or type(owner).__module__.startswith(_COPIES)
        if function is jinja2.utils.generate_lorem_ipsum or not (
            owner is None or is_copy or isinstance(owner, _UNCHANGING)
        ):
            unlisted("a template calls a method that may change its object")

    def importing(name: str, *_: Any) -> None:
        if not turns.current():
            container_plugins.keep(name)
        elif container_plugins.lend_package(name):
            return
        if _runs_code(name):
            unlisted("it loads a collection")

    kind = loader.PluginLoader
    _before(kind, "_load_module_source", executing)
    _before(kind, "_load_config_defs", lambda self, name, module, path: loading(self, name, path))
    _before(loader, "import_module", importing)
    _before(loader, "_get_collection_metadata", lambda name: importing(f"{_COLLECTIONS}.{name}"))
    _before(module(f"{_JINJA}._jinja_plugins").JinjaPluginIntercept, "_invoke_plugin", invoking)
    _before(module(f"{_JINJA}._jinja_bits").AnsibleEnvironment, "is_safe_callable", calling)
    _before(module("ansible.vars.manager").VariableManager, "get_vars", reading_variables)


def _runs_code(package: str) -> bool:
    """Reports whether importing one of a collection's packages could do anything."""
    parent, _, name = package.rpartition(".")
    if package in sys.modules or package.startswith(f"{_COLLECTIONS}.ansible.builtin"):
        return False
    if package.count(".") <= 2 or _runs_code(parent):  # loading a collection may warn
        return True
    top = ".".join(package.split(".")[:3])
    below = package.split(".")[3:]
    for folder in sys.modules[top].__path__:
        place = os.path.join(folder, *below)
        for path in (os.path.join(place, "__init__.py"), place + ".py"):
            if os.path.exists(path) and os.path.getsize(path):
                return True
    return False


def watch_effects(excused: Callable[[], Any]) -> None:
    """Watches what listed code does only in some tasks. `excused` surrounds work done once."""

    def reading(files: Any, path: Any, *_: Any, **__: Any) -> None:
        if turns.current() and isinstance(path, str) and not _is_plain_file(files.path_dwim(path)):
            turns.need_fork("it reads a large or special file")

    def transferring(connection: Any, *_: Any, **__: Any) -> None:
        if connection.transport != "local":
            turns.need_fork(turns.OWN_CONNECTION)

    def timing(timeout: Any) -> None:
        if timeout:
            turns.need_fork("it has a timeout")

    builder = module("ansible.executor.module_common")
    real_mutex, real_find = builder._locking.named_mutex, loader.PluginLoader._find_plugin_legacy
    real_connection = loader.connection_loader.get_with_context

    @contextlib.contextmanager
    def named_mutex(path: str) -> Iterator[None]:
        if not os.path.basename(path).startswith("ansible.modules."):
            turns.need_fork("it is the first to use a module that is not core's")
        with excused(), real_mutex(path):
            yield

    def _find_plugin_legacy(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not turns.current() or early_plugins.has_listed(self):
            return real_find(self, *args, **kwargs)
        with early_plugins.listing():
            return real_find(self, *args, **kwargs)

    def get_connection(*args: Any, **kwargs: Any) -> Any:
        if (
            turns.current() and "ansible_playbook_pid" in kwargs
        ):  # which a fork takes from its parent
            kwargs["ansible_playbook_pid"] = str(os.getpid())
        return real_connection(*args, **kwargs)

    def sleep(seconds: float) -> None:
        with turns.parked():
            time.sleep(seconds)

    base = module("ansible.plugins.connection").ConnectionBase
    _before(base, "exec_command", lambda *_, **__: turns.need_fork(turns.OWN_CONNECTION))
    _before(base, "put_file", transferring)
    _before(base, "fetch_file", transferring)
    _before(module(_FILES).DataLoader, "_get_file_contents", reading)
    _before(module(_FILES).DataLoader, "get_real_file", reading)
    _before(module(_TIMEOUT).TaskTimeoutError, "alarm_timeout", timing)
    builder._locking.named_mutex = named_mutex
    loader.PluginLoader._find_plugin_legacy = _find_plugin_legacy
    loader.connection_loader.get_with_context = get_connection
    module("ansible.executor.task_executor").time = strategy.clock(sleep)


def _is_plain_file(path: str) -> bool:
    """A fork has other standard streams, and may wait for a pipe or hash a disk image alone."""
    try:
        info = os.stat(path)
    except (OSError, ValueError):
        return True
    is_plain = stat.S_ISREG(info.st_mode) and info.st_size <= _MAX_FILE
    return is_plain and not path.startswith(("/dev/fd/", "/dev/std", "/proc/"))


def watch_warnings() -> None:
    """Python's warnings go to a fork's own stream, and each fork shows them anew."""
    show = warnings.showwarning
    if getattr(show, "__module__", "") == __name__:
        return

    def showwarning(*args: Any, **kwargs: Any) -> None:
        if turns.current():
            with warnings.catch_warnings():  # which forgets that it was shown
                pass
            turns.need_fork("Python gives a warning")
        show(*args, **kwargs)

    warnings.showwarning = showwarning
