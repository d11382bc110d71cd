"""Every private name of ansible-core that the hook relies on. The matrix tests them on each release."""

from __future__ import annotations

import argparse
import contextlib
import functools
import importlib
import os
import sys
from types import ModuleType
from typing import Any, Callable, NamedTuple

import ansible.constants as C
import ansible.plugins.connection
from ansible import context
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins import loader
from ansible.plugins.connection import ConnectionBase
from ansible.release import __version__
from ansible.utils.collection_loader import AnsibleCollectionConfig

# The ways in which Ansible can be made to import vars/hook.py: a loader, its setting and its variable.
_WAYS_IN = (
    (loader.vars_loader, "DEFAULT_VARS_PLUGIN_PATH", "ANSIBLE_VARS_PLUGINS"),
    (loader.become_loader, "BECOME_PLUGIN_PATH", "ANSIBLE_BECOME_PLUGINS"),
)
_CONNECTIONS = "ansible.plugins.connection"

# From core 2.16 a scan of the vars plugins only fills a cache, which can be filled again.
FIRST_SCAN_IS_REPEATED = hasattr(loader.vars_loader, "_plugin_instance_cache")
_first_scan_is_short = False

# From core 2.19 a host is unreachable if become does not answer in time.
_RELEASE = tuple(map(int, __version__.split(".")[:2]))
BECOME_TIMEOUT_ERROR = AnsibleConnectionFailure if _RELEASE >= (2, 19) else AnsibleError
# Before that, a task's fork stays in the controller's process group.
TASKS_SHARE_GROUP = _RELEASE < (2, 19)


def runs_tasks() -> bool:
    return "forks" in context.CLIARGS


def restore_plugin_paths(ours: str, forget: bool) -> None:
    """A variable that names our directory hides ansible.cfg. Asks Ansible what it would have used."""
    global _first_scan_is_short
    for plugins, setting, variable in _WAYS_IN:
        given = os.environ.get(variable, "")
        others = [path for path in given.split(os.pathsep) if os.path.abspath(path) != ours]
        if len(others) == len(given.split(os.pathsep)):
            continue
        if others:
            os.environ[variable] = os.pathsep.join(others)
        else:
            del os.environ[variable]
        try:
            plugins.config = C.config.get_config_value(setting, variables=vars(C))
        finally:
            if not forget:
                os.environ[variable] = given
        setattr(C, setting, plugins.config)
        plugins._clear_caches()
        if plugins is loader.vars_loader and FIRST_SCAN_IS_REPEATED:
            # The scan that is importing us has listed its files already.
            importlib.import_module("ansible.vars.plugins")._prime_vars_loader()
        elif plugins is loader.vars_loader:
            _first_scan_is_short = True


def complete_first_scan(ours: object) -> None:
    """Up to core 2.15, the scan that imported us goes on to run the plugins that it listed before.

    Our plugin calls this in its turn, to put the user's own in the rest of that list.
    """
    global _first_scan_is_short
    if not _first_scan_is_short:
        return
    _first_scan_is_short = False
    listed = sys._getframe(2).f_locals.get("vars_plugin_list", [])
    if ours in listed:
        turn = listed.index(ours) + 1
        done = {plugin._original_path for plugin in listed[:turn]}
        rest = [plugin for plugin in loader.vars_loader.all() if plugin._original_path not in done]
        done.update(plugin._original_path for plugin in rest)
        listed[turn:] = rest + [plugin for plugin in listed if plugin._original_path not in done]


def forget_connection_directory(ours: str) -> None:
    """From now on, `local` is found where it is without us."""
    plugins = loader.connection_loader
    plugins.config = [path for path in plugins.config if os.path.abspath(path) != ours]
    plugins._clear_caches()


def import_builtin_local(importer: str) -> ModuleType:
    """A local.py on the plugin path is given the builtin module's name. This takes it back."""
    name = f"{_CONNECTIONS}.local"
    if importer == name:
        del sys.modules[name]
    return importlib.import_module(name)


def when_builtin_connection_loads(name: str, use: Callable[[type], None]) -> None:
    """Importing the plugin ourselves would hide a user's own plugin of that name."""
    path = os.path.join(os.path.dirname(ansible.plugins.connection.__file__), name + ".py")

    def consider(kind: type) -> None:
        module = sys.modules.get(kind.__module__)
        if kind.__name__ == "Connection" and getattr(module, "__file__", None) == path:
            use(kind)

    earlier = vars(ConnectionBase).get("__init_subclass__")

    def init_subclass(kind: Any, /, **options: Any) -> None:
        if earlier:
            earlier.__func__(kind, **options)
        else:
            super(ConnectionBase, kind).__init_subclass__(**options)
        consider(kind)

    ConnectionBase.__init_subclass__ = classmethod(init_subclass)
    for kind in ConnectionBase.__subclasses__():
        consider(kind)


def connect(connection: Any) -> str:
    """Does what exec_command does first, and returns the host's name for the log."""
    if not connection._connected:
        connection._connect()
    return connection._play_context.remote_addr


def add_connection_options(connection: Any, variables: dict[str, str]) -> None:
    """Gives a connection plugin more options, each of which one host variable sets."""
    defined = C.config.get_configuration_definitions("connection", connection._load_name)
    for option, variable in variables.items():
        defined.setdefault(option, {"description": "", "vars": [{"name": variable}]})


def connection_options(connection: Any) -> dict[str, Any]:
    return connection._options


def is_windows(connection: Any) -> bool:
    return getattr(connection._shell, "_IS_WINDOWS", False)


def ssh_host(connection: Any) -> str:
    return connection.get_option("host") or connection._play_context.remote_addr


def ssh_command(connection: Any) -> list[bytes]:
    """Returns the builtin plugin's ssh command line, up to the remote command and without sshpass."""
    program, connection.host = connection.get_option("ssh_executable"), ssh_host(connection)
    argv = connection._build_command(program, "ssh", connection.host)
    if argv[0] == b"sshpass" and program != "sshpass":  # up to core 2.18
        for descriptor in connection.sshpass_pipe:
            os.close(descriptor)
        connection.sshpass_pipe = None
    return argv[argv.index(os.fsencode(program)) :]


def hasten_terminal_check(kind: Any) -> None:
    """From core 2.19 the ssh plugin parses its arguments four times a task, to look for -t or RequestTTY."""
    check = getattr(kind, "_is_tty_requested", None)
    if check is None:
        return

    @functools.wraps(check)
    def _is_tty_requested(self: Any) -> bool:
        given = [
            self.get_option(name) or ""
            for name in ("ssh_args", "ssh_common_args", "ssh_extra_args")
        ]
        text = " ".join(given).lower()
        is_plain = type(self) is kind and not any(part in text for part in ("tty", '"', "'", "\\"))
        return (
            False if is_plain and "-t" not in [word[:2] for word in text.split()] else check(self)
        )

    kind._is_tty_requested = _is_tty_requested
    names = check.__globals__
    if names.get("argparse") is argparse:
        names["argparse"] = _LazyArgparse()


class _LazyParser:
    """Each task makes a parser for that check, which then seldom needs it."""

    def __init__(self, **options: Any) -> None:
        self._options = options
        self._arguments: list[tuple[tuple[str, ...], dict[str, Any]]] = []

    def add_argument(self, *names: str, **options: Any) -> None:
        self._arguments.append((names, options))

    def __getattr__(self, name: str) -> Any:
        parser = argparse.ArgumentParser(**self._options)
        for names, options in self._arguments:
            parser.add_argument(*names, **options)
        return getattr(parser, name)


class _LazyArgparse:
    """The argparse module, as the ssh plugin alone sees it."""

    ArgumentParser = _LazyParser

    def __getattr__(self, name: str) -> Any:
        return getattr(argparse, name)


def judge_ssh_failure(connection: Any, result: tuple[int, bytes, bytes], had_input: bool) -> None:
    """Raises what the builtin plugin makes of exit status 255, if anything."""
    host = ssh_host(connection)
    if had_input:
        raise AnsibleConnectionFailure(
            f'Data could not be sent to remote host "{host}". Make sure this host can be reached'
            f" over ssh: {result[2].decode(errors='surrogateescape')}"
        )
    judge = connection._build_command.__globals__["_handle_error"]
    judge(0, b"ssh", result, connection._play_context.no_log, host)


def become_password(connection: Any) -> bytes:
    password = connection.become.get_option("become_pass", playcontext=connection._play_context)
    return (
        password if isinstance(password, bytes) else str(password).encode(errors="surrogateescape")
    )


def add_collection_paths(roots: list[str]) -> None:
    """They come after the playbook's own collections, and before the configured ones."""
    finder = AnsibleCollectionConfig.collection_finder
    finder._n_configured_paths[:0] = roots
    finder._n_cached_collection_paths = finder._n_cached_collection_qualified_paths = None
    for package in ("ansible_collections", "ansible_collections.cloud"):
        finder._reload_hack(package)


def before_each_callback(observe: Callable[[str, tuple[Any, ...]], None]) -> None:
    """Unlike a callback plugin, this also works for ad hoc commands, and shows in no list."""
    manager = importlib.import_module("ansible.executor.task_queue_manager").TaskQueueManager
    send = manager.send_callback

    @functools.wraps(send)
    def send_callback(self: Any, method_name: str, *args: Any, **kwargs: Any) -> Any:
        observe(method_name, args)
        return send(self, method_name, *args, **kwargs)

    manager.send_callback = send_callback


def before_each_lookup(observe: Callable[[str], None]) -> None:
    """Whoever is about to run a lookup passes it a templar."""
    get = loader.lookup_loader.get

    @functools.wraps(get)
    def observed(name: str, *args: Any, **kwargs: Any) -> Any:
        if "templar" in kwargs:
            observe(name)
        return get(name, *args, **kwargs)

    loader.lookup_loader.get = observed


def play_of(task: Any) -> Any:
    return task._parent._play


def before_each_module(observe: Callable[[Any, dict[str, Any]], None]) -> None:
    """Mitogen replaces an action's way of running a module, but it too passes here."""
    base = importlib.import_module("ansible.plugins.action").ActionBase
    update = base._update_module_args

    @functools.wraps(update)
    def _update_module_args(
        self: Any, module_name: str, module_args: Any, task_vars: Any, *args: Any, **kwargs: Any
    ) -> Any:
        result = update(self, module_name, module_args, task_vars, *args, **kwargs)
        observe(self, task_vars or {})
        return result

    base._update_module_args = _update_module_args


class ModuleRun(NamedTuple):
    connection: Any
    host: str  # in the inventory


def describe_module_run(action: Any, task_vars: dict[str, Any]) -> ModuleRun:
    host = action._task.delegate_to or task_vars.get("inventory_hostname", "")
    return ModuleRun(action._connection, str(host))


def task_environment(action: Any) -> dict[str, str]:
    found: dict[str, Any] = {}
    with contextlib.suppress(Exception):  # Ansible reports a bad one when it gets there
        action._compute_environment_string(found)
    return {str(name): str(value) for name, value in found.items()}
