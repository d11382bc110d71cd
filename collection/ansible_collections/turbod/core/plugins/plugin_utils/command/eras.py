"""Tells resident workers when a task may have changed what a login gives.

Each kind of service has an era: a random name, held by a link in the runtime directory, where every
fork finds it. Such a task removes the link, and a worker drops the logins of any other era or run.
"""

from __future__ import annotations

import contextlib
import contextvars
import os
import stat
from typing import Any

from ..client import settings
from ..core import events

_SERVICES = {
    "aws": "amazon.aws community.aws",
    "kubernetes": "kubernetes.core community.okd redhat.openshift kubevirt.core",
    "openstack": "openstack.cloud",
    "vmware": "community.vmware vmware.vmware vmware.vmware_rest",
}
# Parts of the names of a service's own modules that can change its identities, or that run a program.
_GOVERNING = {
    "aws": "iam_ organizations cloudformation lambda_execute",
    "kubernetes": "helm k8s_exec k8s_cp openshift_auth adm_groups prune_auth",
    "openstack": "identity_domain identity_user keystone_ federation_ _assignment stack",
    "vmware": "user account password role permission identity lockdown directory domain shell _auth",
}
_INERT = """add_host assert debug fail find gather_facts group_by import_role import_tasks include
    include_role include_tasks include_vars meta ping set_fact set_stats setup slurp stat
    validate_argument_spec"""
_INERT_LOOKUPS = """config csvfile dict env file fileglob first_found indexed_items ini
    inventory_hostnames items list nested password random_choice sequence subelements template
    together unvault varnames vars"""
_BUILTIN = ("", "ansible.builtin", "ansible.legacy")
_ENDINGS = ("v2_runner_on_ok", "v2_runner_on_failed", "v2_runner_on_unreachable")

# A task's fork or thread inherits it.
_task: contextvars.ContextVar[Any] = contextvars.ContextVar("task", default=None)


def on_event(name: str, args: tuple[Any, ...]) -> None:
    """Runs in the main process, which hears of a task's end before it starts one that follows."""
    if name == "v2_runner_on_start":
        _task.set(args[1])
    elif name in _ENDINGS:
        _end(_affected(events.task_of(args[0])))


def on_lookup(plugin: str) -> None:
    """The services' own lookups only read."""
    collection, _, name = plugin.rpartition(".")
    if not _service(plugin) and not (collection in _BUILTIN and name in _INERT_LOOKUPS.split()):
        _end(list(_SERVICES))


def for_call(run_name: str) -> str:
    """Runs in a task. The answer is empty if the hook cannot see the tasks."""
    task = _task.get()
    if events.CALLBACKS.problem() or task is None:
        return ""
    affected, service = _affected(task), _service(events.module_of(task))
    _end(affected)  # the run may be killed before the task's end
    return run_name + _current(service) if service and service not in affected else _new_name()


def _service(module: str) -> str:
    collection = module.rpartition(".")[0]
    return next((name for name, held in _SERVICES.items() if collection in held.split()), "")


def _affected(task: Any) -> list[str]:
    module = events.module_of(task)
    collection, _, name = module.rpartition(".")
    builtin = collection in _BUILTIN
    if task.until:  # it may wait for someone else's change
        return list(_SERVICES)
    if name.endswith(("_info", "_facts")) or (builtin and name in _INERT.split()):
        return []
    own = _service(module)
    governs = any(part in name for part in _GOVERNING.get(own, "").split())
    return [service for service in _SERVICES if service != own or governs]


def _end(services: list[str]) -> None:
    directory = _runtime_dir()
    for service in services:
        with contextlib.suppress(OSError):
            os.unlink(f"{directory}/{service}.era")


def _current(service: str) -> str:
    directory = _runtime_dir()
    with contextlib.suppress(OSError):
        os.makedirs(directory, 0o700, exist_ok=True)
        info = os.lstat(directory)
        if stat.S_ISDIR(info.st_mode) and info.st_uid == os.geteuid() and not info.st_mode & 0o022:
            with contextlib.suppress(FileExistsError):
                os.symlink(_new_name(), f"{directory}/{service}.era")
            return os.readlink(f"{directory}/{service}.era")
    return _new_name()


def _new_name() -> str:
    return os.urandom(12).hex()


def _runtime_dir() -> str:
    """As Locate in protocol/rundir."""
    chosen, uid = settings.lookup("TURBO_RUNTIME_DIR"), os.geteuid()
    if chosen:
        return chosen
    with contextlib.suppress(OSError):
        if os.stat(f"/run/user/{uid}/").st_uid == uid:
            return f"/run/user/{uid}/turbod"
    return "/run/turbod-0" if uid == 0 and os.access("/run", os.W_OK) else f"/tmp/turbod-{uid}"
