"""Where Ansible's builtin strategies start a worker, and where they wait for one."""

from __future__ import annotations

import collections
import functools
import os
import sys
import time
import types
from typing import Any, Callable

import ansible.constants as C

from .gate import RELEASE, Feature, has, module, uses

_BASE = "ansible.plugins.strategy"
STRATEGY = Feature(
    "waking the strategy",
    has(f"{_BASE}:StrategyBase._queue_task", "self host task task_vars play_context", since=19),
    uses(f"{_BASE}:StrategyBase._queue_task", "WorkerProcess _workers _uuid time", since=19),
    uses(f"{_BASE}:StrategyBase.__init__", "_results _tqm debugger_active", since=19),
    uses(f"{_BASE}:StrategyBase.__init__", "_rpc_queue", since=21),
    uses("ansible.executor.process.worker:WorkerProcess.__init__", "_task", since=19),
    has("ansible.executor.task_queue_manager:TaskQueueManager._signal_handler", since=19),
)

_BUILTIN = [os.path.join("plugins", "strategy", f"{name}.py") for name in ("linear", "free")]
_BUILTIN.append(os.path.join("plugins", "strategy", "host_pinned.py"))


class Process:
    """What the strategies read of a WorkerProcess, beside multiprocessing's own methods."""

    def __init__(self, task: Any) -> None:
        self._task = task

    @property
    def task_id(self) -> str:
        return self._task._uuid


def clock(sleep: Callable[[float], object]) -> Any:
    """Returns a stand-in for the time module."""
    return types.SimpleNamespace(**{**vars(time), "sleep": sleep})


def take_over(
    queuing: Callable[[Any], None], new_worker: Callable[..., Any], sleep: Callable[[float], None]
) -> None:
    base = module(_BASE)
    real = base.StrategyBase._queue_task

    @functools.wraps(real)
    def _queue_task(self: Any, *args: Any, **kwargs: Any) -> Any:
        queuing(self)
        return real(self, *args, **kwargs)

    base.StrategyBase._queue_task, base.WorkerProcess, base.time = (
        _queue_task,
        new_worker,
        clock(sleep),
    )


def wake_with(strategy: Any, wake: Callable[[], object]) -> None:
    """Calls wake whenever another thread has work for the strategy, which has no task yet."""

    class Results(collections.deque):  # type: ignore[type-arg]
        def append(self, result: Any) -> None:
            super().append(result)
            wake()

    strategy._results = Results()
    if RELEASE >= (2, 21):
        put = strategy._rpc_queue.put
        strategy._rpc_queue.put = lambda request: (put(request), wake())
    if f"{_BASE}.free" in sys.modules:
        vars(sys.modules[f"{_BASE}.free"])["time"] = module(_BASE).time


def workers(strategy: Any) -> list[Any]:
    return strategy._workers


def is_builtin(strategy: Any) -> bool:
    path = getattr(sys.modules.get(type(strategy).__module__), "__file__", "")
    return os.path.relpath(path or os.sep, os.path.dirname(C.__file__)) in _BUILTIN


def signal_handler(strategy: Any) -> Any:
    """Returns Ansible's own, which passes a signal on to each worker."""
    return strategy._tqm._signal_handler


def is_isolated(variables: dict[str, Any]) -> bool:
    """Returns whether a task's fork would have a session of its own."""
    try:
        return RELEASE < (2, 21) or C.config.get_config_value(
            "WORKER_SESSION_ISOLATION", variables=variables
        )
    except Exception:  # the fork reports it
        return False
