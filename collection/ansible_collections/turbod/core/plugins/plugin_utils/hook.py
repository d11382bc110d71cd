"""What happens, once, when Ansible loads one of turbod's plugins.

Ansible has read its own configuration by then, and that reading stands. The hook wraps the builtin
connection plugins in place, starts the helper, and takes the traces of `turbod run` out of sight.
"""

from __future__ import annotations

import multiprocessing
from typing import Any

from ansible.errors import AnsibleError

from . import (
    bypass,
    core_internals,
    eras,
    helper,
    local,
    own_collections,
    run,
    settings,
    ssh,
    warmup,
)

FIRST_SCAN_IS_REPEATED = core_internals.FIRST_SCAN_IS_REPEATED
complete_first_scan = core_internals.complete_first_scan

_installed = False
_play: Any = None


def install(found_in: str) -> None:
    """found_in is the plugin directory from which Ansible loaded us."""
    global _installed
    if _installed:
        return
    _installed = True
    runs_tasks = core_internals.runs_tasks()
    # Any other command, such as ansible-pull, may start the one that does.
    core_internals.restore_plugin_paths(found_in, forget=runs_tasks and run.WRAPPED)
    if not runs_tasks:
        return
    run.hide_from_tasks()
    is_main = multiprocessing.parent_process() is None  # a task's fork is too late for some steps
    if is_main:
        helper.start()
    core_internals.when_builtin_connection_loads("local", local.wrap)
    if run.SSH:
        core_internals.when_builtin_connection_loads("ssh", ssh.wrap)
    with helper.optional("noticing tasks that bypass turbod"):
        core_internals.before_each_module(bypass.check)
    with helper.optional("noticing lookups that act"):
        core_internals.before_each_lookup(eras.on_lookup)
    if not is_main:
        return
    with helper.optional("adding turbod's collections"):
        own_collections.add()
    with helper.optional("following the playbook"):
        core_internals.before_each_callback(_on_event)
    warmup.start()


def local_plugin(module_name: str, found_in: str) -> tuple[type, str]:
    """Returns the class and the documentation for connection/local.py, which Ansible calls module_name."""
    builtin = core_internals.import_builtin_local(module_name)
    if module_name.startswith("ansible_collections."):
        return local.subclass(builtin.Connection, module_name), builtin.DOCUMENTATION
    install(found_in)
    core_internals.forget_connection_directory(found_in)
    return builtin.Connection, builtin.DOCUMENTATION


def _on_event(name: str, args: tuple[Any, ...]) -> None:
    """Runs in the main process. Ansible forks a task just after its event."""
    eras.on_event(name, args)
    if name == "v2_playbook_on_play_start":
        _start_play(args[0])
    elif name in ("v2_playbook_on_task_start", "v2_playbook_on_handler_task_start"):
        if _play is None:  # an ad hoc command on a list of hosts loads us this late
            _start_play(core_internals.play_of(args[0]))
        warmup.for_task(args[0])


def _start_play(play: Any) -> None:
    global _play
    _play = play
    try:
        settings.check_run()
    except settings.Invalid as error:
        raise AnsibleError(f"turbod: {error}") from None
    warmup.for_play(play)
