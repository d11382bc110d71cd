"""Ends a task whose controller has died.

ansible-runner cancels a job by killing the controller's process group. From ansible-core 2.19
each task has a group of its own, and would run on.
"""

from __future__ import annotations

import functools
import multiprocessing
import os
import signal
import sys
import threading
from types import FrameType
from typing import Any

ORPHANED = getattr(signal, "SIGRTMIN", 0) + 1

_PR_SET_PDEATHSIG = 1


@functools.lru_cache(maxsize=None)
def _prctl() -> Any:
    try:
        import ctypes

        prctl = ctypes.CDLL(None).prctl
    except (ImportError, OSError, AttributeError):
        return None
    prctl.argtypes = ctypes.c_int, ctypes.c_ulong
    return prctl


def is_supported() -> bool:
    """Returns whether turbod can run on this system at all."""
    return sys.platform == "linux" and _prctl() is not None


def _end_task(number: int, frame: FrameType | None) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.killpg(0, signal.SIGTERM)


def attach() -> None:
    controller = multiprocessing.parent_process()
    if controller is None or os.getpgrp() != os.getpid():
        return
    if threading.current_thread() is threading.main_thread():
        signal.signal(ORPHANED, _end_task)
        _prctl()(_PR_SET_PDEATHSIG, ORPHANED)
        if os.getppid() != controller.pid:
            _end_task(ORPHANED, None)
