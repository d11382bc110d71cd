"""The speed-ups in Ansible's own process. docs/cache.md says what users see.

Each is one unit (unit.py), and none knows another. All are optional: a unit that the gate refuses,
or that fails, leaves each task to do the work itself, as in stock Ansible. To measure one, name it
in TURBO_WITHOUT.
"""

from __future__ import annotations

import atexit
import multiprocessing.util
import os
from typing import Any, Callable

from .. import store
from ..client import helper, run, settings
from ..core import events, process
from .background import Background, Mailbox
from .bytecode import KeptBytecode
from .callers import QuickCallers
from .keywords import QuickKeywords
from .libraries import Libraries
from .payloads import KeptPayloads
from .plugin_docs import PluginDocs
from .plugins import EarlyPlugins
from .quick_exit import QuickExit
from .tasks import UnforkedTasks
from .templates import FilterSearch, KeptTemplates
from .terminal_check import TerminalCheck
from .unit import LocalCall, Services, Speedup
from .variables import FewWrappers, QuickFacts
from .warming import Warming

_ALL: tuple[type[Speedup], ...] = (
    KeptPayloads,
    KeptBytecode,
    PluginDocs,
    TerminalCheck,
    KeptTemplates,
    FilterSearch,
    QuickFacts,
    FewWrappers,
    QuickKeywords,
    QuickCallers,
    EarlyPlugins,
    Warming,
    Libraries,
    UnforkedTasks,
    QuickExit,
)

_units: dict[str, Speedup] = {}
_services: Services | None = None


def install() -> None:
    """Runs in the main process, before the playbook is read."""
    global _services
    if settings.is_off():
        return
    if not helper.passes(process.KNOWN) or not helper.passes(events.CALLBACKS):
        return
    cache = store.locate(settings.lookup("TURBO_CACHE_DIR"))
    _services = Services(
        store.Store(cache, os.path.join(process.run_directory(), "turbod")),
        Background(),
        Mailbox(),
    )
    multiprocessing.util.register_after_fork(_services, _task_forked)
    atexit.register(_finish, _services, os.getpid())
    unwanted = settings.lookup("TURBO_WITHOUT").split(",")
    for kind in _ALL:
        if kind.needs_linux and run.PORTABLE:
            continue
        if kind.name not in unwanted and all(map(helper.passes, kind.needs)):
            with helper.optional(kind.name):
                _units[kind.name] = kind(_services)


def _each(step: Callable[[Speedup], object]) -> None:
    for unit in _units.values():
        with helper.optional(unit.name):
            step(unit)


def _deliver(services: Services) -> None:
    for name, *message in services.from_forks.receive():
        with helper.optional(name):
            _units[name].hear(*message)


def play_starts(play: Any) -> None:
    _each(lambda unit: unit.play_starts(play))


def task_starts(task: Any) -> None:
    if _services:
        _deliver(_services)
    _each(lambda unit: unit.task_starts(task))


def call_starts(call: LocalCall) -> dict[str, str]:
    """Returns what to add to the client's briefing."""
    told: dict[str, str] = {}
    _each(lambda unit: unit.call_starts(call, told))
    return told


def _task_forked(_: Services) -> None:
    _each(lambda unit: unit.task_forked())
    multiprocessing.util.Finalize(None, _each, (lambda unit: unit.task_ends(),), exitpriority=100)


def _finish(services: Services, main: int) -> None:
    if os.getpid() == main:
        services.finishing = True
        with helper.optional("working ahead"):
            services.background.stop()
        _deliver(services)
        services.from_forks.close()
        _each(lambda unit: unit.finish())
