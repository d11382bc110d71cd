"""Ends a task whose controller has died.

ansible-runner cancels a job by killing the controller's process group. From ansible-core 2.19
each task has a group of its own, and would run on.
"""

from __future__ import annotations

import ctypes
import multiprocessing
import os
import signal
import threading
from types import FrameType

ORPHANED = signal.SIGRTMIN + 1

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


def _end_task(number: int, frame: FrameType | None) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.killpg(0, signal.SIGTERM)


def attach() -> None:
    controller = multiprocessing.parent_process()
    if controller is None or os.getpgrp() != os.getpid():
        return
    if threading.current_thread() is threading.main_thread():
        signal.signal(ORPHANED, _end_task)
        _prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(ORPHANED))
        if os.getppid() != controller.pid:
            _end_task(ORPHANED, None)
