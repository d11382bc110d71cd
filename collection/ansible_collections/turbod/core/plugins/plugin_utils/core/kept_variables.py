"""Spares a task the rebuilding of a host's variables, for as long as only listed code sees them.

That code never changes a variable. Any other gets new copies from then on, as in stock Ansible.
"""

from __future__ import annotations

import contextvars
import functools
from typing import Any, Callable

from .gate import Feature, has, module

_WARNINGS = "ansible._internal._display_utils"
KEPT = Feature(
    "keeping hosts' variables",
    has("ansible.vars.hostvars:HostVars.raw_get", "self host_name", since=19),
    has(f"{_WARNINGS}:DeferredWarningContext.current", since=19),
)


class _Task:
    def __init__(self) -> None:
        self.is_listed = True
        self.warnings: object = None
        self.hosts: dict[str, Any] = {}


_task: contextvars.ContextVar[_Task | None] = contextvars.ContextVar("kept", default=None)


def in_task(work: Callable[[], None]) -> None:
    """A fork that is made meanwhile goes on keeping them."""
    token = _task.set(_Task())
    try:
        work()
    finally:
        _task.reset(token)


def stop() -> None:
    task = _task.get()
    if task:
        task.is_listed = False


def install() -> None:
    kind, warnings = module("ansible.vars.hostvars").HostVars, module(_WARNINGS)
    real = kind.raw_get

    @functools.wraps(real)
    def raw_get(self: Any, host_name: Any) -> Any:
        task = _task.get()
        if not task or not task.is_listed or not isinstance(host_name, str):
            return real(self, host_name)
        # Building them may warn, and each item of a loop has its own warnings.
        current = warnings.DeferredWarningContext.current(optional=True)
        if current is not task.warnings:
            task.warnings, task.hosts = current, {}
        found = task.hosts.get(host_name)
        if found is None:
            found = real(self, host_name)
            if isinstance(found, dict):
                task.hosts[host_name] = found
        return found

    kind.raw_get = raw_get
