"""A resident worker's one event loop. Cached sessions are tied to it, so no module may close it."""

from __future__ import annotations

import importlib
import threading
from typing import Any

_loop: Any = None
_executor: Any = None


def lend() -> Any:
    """Make the loop current, and the one that the main thread gets when it asks for a new one."""
    global _loop
    asyncio: Any = importlib.import_module("asyncio")  # late, since most workers never need it
    if _loop is None:
        make = asyncio.new_event_loop
        _loop = make()
        _loop.close = lambda: None

        def new_event_loop() -> Any:
            ours = threading.current_thread() is threading.main_thread() and not _loop.is_running()
            return _loop if ours else make()

        asyncio.new_event_loop = new_event_loop
        _new_executor()
    asyncio.set_event_loop(_loop)
    return _loop


def settle() -> None:
    """End the tasks and the threads that a call left, as its process's exit would have."""
    if _loop is None:
        return
    asyncio: Any = importlib.import_module("asyncio")
    left = asyncio.all_tasks(_loop)
    for task in left:
        task.cancel()
    if left and _loop.run_until_complete(asyncio.wait(left, timeout=1))[1]:
        raise RuntimeError("a task outlived its cancellation")
    _executor.shutdown()  # name look-ups run in its threads
    _new_executor()


def _new_executor() -> None:
    global _executor
    _executor = importlib.import_module("concurrent.futures").ThreadPoolExecutor()
    _loop.set_default_executor(_executor)
