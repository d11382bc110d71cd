"""What happens, once, when Ansible loads one of turbod's plugins.

Ansible has read its own configuration by then, and that reading stands. The hook wraps the builtin
connection plugins in place, starts the helper, and takes the traces of `turbod run` out of sight.
"""

from __future__ import annotations

import importlib
import multiprocessing
from typing import Any

from ansible.errors import AnsibleError

from . import bypass, own_collections, speedups, timing
from .client import helper, run, settings
from .command import eras
from .core import collection_paths, connections, events, plugin_paths, process
from .core.ssh import TASKS_SHARE_GROUP
from .local import connection as local
from .remote import container, hang_up, ssh, tools

FIRST_SCAN_IS_REPEATED = plugin_paths.FIRST_SCAN_IS_REPEATED
complete_first_scan = plugin_paths.complete_first_scan

_installed = False
_play: Any = None


def install(found_in: str) -> None:
    """found_in is the plugin directory from which Ansible loaded us."""
    global _installed
    if _installed:
        return
    _installed = True
    # Any other command, such as ansible-pull, may start the one that runs tasks.
    plugin_paths.restore(forget=process.runs_tasks() and run.WRAPPED)
    if not process.runs_tasks():
        return
    plugin_paths.forget_connection_directories(found_in)
    plugin_paths.remove_from("PYTHONPATH", own_collections.STARTUP)
    run.hide_from_tasks()
    is_main = multiprocessing.parent_process() is None  # a task's fork is too late for some steps
    if is_main:
        helper.start()
    connections.when_builtin_loads("local", local.wrap)
    if run.SSH:
        connections.when_builtin_loads("ssh", ssh.wrap)
    if run.CONTAINERS:
        connections.when_collections_load(tools.BY_MODULE, container.wrap)
        connections.when_builtin_loads("local", container.vacate_before_commands)
    bypass.install()
    events.before_each_lookup(eras.on_lookup)
    if not is_main:
        return
    if (run.SSH or run.CONTAINERS) and TASKS_SHARE_GROUP and helper.run_name():
        hang_up.post_sentinel()
    if run.WRAPPED and helper.passes(collection_paths.PATHS):
        own_collections.add()
    if helper.passes(events.CALLBACKS):
        events.before_each_callback(_on_event)
    with helper.optional("opening the cache"):
        speedups.install()
    timing.install()


def local_plugin(module_name: str, found_in: str) -> tuple[type, str]:
    """Returns the class and the documentation for connection/local.py, which Ansible calls module_name."""
    by_full_name = module_name.startswith("ansible_collections.")
    if not by_full_name:
        install(found_in)
        plugin_paths.forget_connection_directories(found_in)
    builtin = importlib.import_module("ansible.plugins.connection.local")
    kind = local.subclass(builtin.Connection, module_name) if by_full_name else builtin.Connection
    return kind, builtin.DOCUMENTATION


def _on_event(name: str, args: tuple[Any, ...]) -> None:
    """Runs in the main process. Ansible forks a task just after its event."""
    timing.on_event(name, args)
    eras.on_event(name, args)
    if name == "v2_playbook_on_play_start":
        _start_play(args[0])
    elif name in ("v2_playbook_on_task_start", "v2_playbook_on_handler_task_start"):
        if _play is None:  # an ad hoc command on a list of hosts loads us this late
            _start_play(events.play_of(args[0]))
        speedups.task_starts(args[0])


def _start_play(play: Any) -> None:
    global _play
    _play = play
    try:
        settings.check_run()
    except settings.Invalid as error:
        raise AnsibleError(f"turbod: {error}") from None
    bypass.check_run()
    speedups.play_starts(play)
