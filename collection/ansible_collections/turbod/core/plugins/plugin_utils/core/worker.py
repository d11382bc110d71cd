"""Runs what Ansible's WorkerProcess runs, but in this process, or from the middle in a fork."""

from __future__ import annotations

import atexit
import collections
import functools
import io
import multiprocessing.process
import multiprocessing.queues
import multiprocessing.reduction
import multiprocessing.util
import os
import pickle
import sys
import threading
import traceback
import types
from typing import Any, NoReturn

from ansible.utils.display import Display

from .. import turns
from . import task_state
from .gate import RELEASE, Feature, has, module, uses

_WORKER, _TASK = "ansible.executor.process.worker", "ansible._internal._task"
_ARGUMENTS = """self final_q task_vars host task play_context loader variable_manager
    shared_loader_obj worker_id cliargs"""
WORKER = Feature(
    "running tasks without a fork",
    has(f"{_WORKER}:WorkerProcess.__init__", _ARGUMENTS, since=19),
    has(f"{_WORKER}:WorkerProcess._run", "self", since=19),
    uses(f"{_WORKER}:WorkerProcess.start", "_lock", since=19),
    has(f"{_WORKER}:WorkerProcess._hard_exit", "self e", since=19),
    uses(f"{_WORKER}:WorkerProcess.__init__", "_final_q _task _task_vars", since=19),
    uses(f"{_WORKER}:WorkerProcess._run", "current_worker sys", since=19),
    uses(f"{_TASK}:TaskContext.flush_new_secrets", "_new_secrets", since=22),
    uses("ansible.plugins.strategy:results_thread_main", "_final_q", since=19),
    uses(
        "multiprocessing.process:BaseProcess._bootstrap",
        "_ParentProcess _current_process _parent_process _children _after_fork _shutdown",
        since=19,
    ),
    has("multiprocessing.util:_exit_function", since=19),
    has("multiprocessing.util:_flush_std_streams", since=19),
    has("atexit:_clear", since=19),
    has("atexit:_run_exitfuncs", since=19),
)

_SimpleQueue = multiprocessing.queues.SimpleQueue
_SILENT = types.SimpleNamespace(stdout=io.StringIO(), stderr=io.StringIO())


class _Held(_SimpleQueue):  # type: ignore[type-arg]
    """Takes the pipe's place beneath Ansible's queue. Messages are pickled, as they would be."""

    def __init__(self, ctx: object) -> None:
        self.messages: collections.deque[bytes] = collections.deque()
        self.pipe: Any = None  # in a fork

    def put(self, obj: Any) -> None:
        turns.check()
        if self.pipe:
            _SimpleQueue.put(self.pipe, obj)
        else:
            self.messages.append(bytes(multiprocessing.reduction.ForkingPickler.dumps(obj)))

    def get(self) -> Any:
        if not self.messages:
            raise EOFError
        return pickle.loads(self.messages.popleft())


@functools.lru_cache(maxsize=None)
def _held_kind() -> type:
    return type("HeldQueue", (module("ansible.executor.task_queue_manager").FinalQueue, _Held), {})


def held_queue() -> _Held:
    return _held_kind()()


class _WithQueue:
    def __init__(self, strategy: Any, queue: _Held) -> None:
        self._strategy, self._final_q = strategy, queue

    def __getattr__(self, name: str) -> Any:
        return getattr(self._strategy, name)


def deliver(strategy: Any, queue: _Held) -> None:
    """Does with a task's messages what the strategy's result thread does with a fork's."""
    if queue.messages:
        module("ansible.plugins.strategy").results_thread_main(_WithQueue(strategy, queue))


@functools.lru_cache(maxsize=None)
def _names() -> dict[str, Any]:
    """The globals of _run. It reports what a fork wrote to its own streams, and we have none."""
    return {**vars(module(_WORKER)), "sys": _SILENT}


def run(arguments: dict[str, Any]) -> None:
    """Runs a task to its end, and sends its result."""
    kind, context = module(_WORKER).WorkerProcess, module(_TASK).TaskContext
    worker = types.SimpleNamespace(**{f"_{name}": value for name, value in arguments.items()})
    if RELEASE >= (2, 21):
        entered = context.create(worker._task, worker._task_vars, arguments["host"].name)
    else:
        entered = context(worker._task)
    try:
        with entered:
            types.FunctionType(kind._run.__code__, _names())(worker)
    finally:
        if RELEASE >= (2, 22):
            entered._new_secrets.unregister()


def new_process(arguments: dict[str, Any]) -> Any:
    return module(_WORKER).WorkerProcess(**arguments)


def flush_streams() -> None:
    """Ansible leaves that to each fork's start. Without it, a log in a pipe would stand still."""
    multiprocessing.util._flush_std_streams()  # type: ignore[attr-defined]


def fork(arguments: dict[str, Any], pipe: Any) -> tuple[Any, int]:
    """Returns a process that stands for the fork, and what os.fork does."""
    loader = task_state.twin(arguments["loader"])  # the task must keep its temporary files
    process = new_process({**arguments, "final_q": pipe, "loader": loader})
    with Display()._lock:
        flush_streams()
        return process, os.fork()


def become(process: Any, queue: _Held) -> None:
    """In a new fork: does all that starting the process would have, up to its task."""
    state: Any = multiprocessing.process
    parent = state._ParentProcess(state.current_process().name, os.getppid(), None)
    state._current_process, state._parent_process, state._children = process, parent, set()
    atexit._clear()
    process._after_fork()
    process._run = lambda: None
    process._task_vars = process._task_vars.copy()
    process.run()
    module(_WORKER).current_worker, _names()["sys"] = process, sys
    queue.pipe = process._final_q
    while queue.messages:
        _SimpleQueue.put(queue.pipe, _Held.get(queue))


def end_fork(process: Any, failed: bool) -> NoReturn:
    try:
        if failed:
            process._hard_exit(traceback.format_exc())
        multiprocessing.util._exit_function()  # type: ignore[attr-defined]
        threading._shutdown()  # type: ignore[attr-defined]
        if sys.version_info >= (3, 13):
            atexit._run_exitfuncs()
    finally:
        os._exit(0)
