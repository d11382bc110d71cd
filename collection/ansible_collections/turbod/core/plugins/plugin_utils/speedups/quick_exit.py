"""Spares the controller's exit a quarter of a second, in which Python frees object after object.

That is done only if none of them has a finalizer that anybody could notice, such as a callback's
file with unwritten text. Exit hooks run in any case.
"""

from __future__ import annotations

import dis
import gc
import io
import multiprocessing.connection
import os
import socket
import stat
import subprocess
import types
from typing import Any

from ..core import process
from .unit import Speedup

_ONLY_CLOSE = (socket.socket, multiprocessing.connection.Connection, subprocess.Popen)
_FILES = (io.TextIOWrapper, io.BufferedReader, io.BufferedWriter, io.BufferedRandom, io.FileIO)
_HANDLING = ("PUSH_EXC_INFO", "SETUP_FINALLY", "SETUP_WITH")  # since and before Python 3.11


class QuickExit(Speedup):
    name = "exit"
    needs = (process.FINALIZERS,)

    def finish(self) -> None:
        gc.unfreeze()  # what was frozen with a library must be finalized too
        objects = gc.get_objects()
        mortal = {kind for kind in set(map(type, objects)) if hasattr(kind, "__del__")}
        if all(_ends_unnoticed(item) for item in objects if type(item) in mortal):
            gc.freeze()


def _ends_unnoticed(item: Any) -> bool:
    if type(item).__module__ == "multiprocessing.resource_tracker":
        return getattr(item, "_fd", -1) is None  # it has started no process to wait for
    if type(item) is types.GeneratorType:  # certifi keeps one; only a try or a with sees it closed
        steps = dis.get_instructions(item.gi_code)
        return item.gi_yieldfrom is None and not any(step.opname in _HANDLING for step in steps)
    if type(item) not in _FILES:
        return type(item) in (*_ONLY_CLOSE, io.StringIO, io.BytesIO) or process.is_plain_template(
            item
        )
    try:
        if item.closed or not item.writable():
            return True
        if getattr(item, "name", None) in ("<stdout>", "<stderr>"):
            return True  # Python flushes these itself
        info = os.fstat(item.fileno())
    except (OSError, ValueError):
        return False
    return stat.S_ISREG(info.st_mode) and info.st_nlink == 0  # nobody can open it again
