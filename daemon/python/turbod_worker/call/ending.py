"""Ends a call as Python's own shutdown would, without the cost of tearing down every module."""

from __future__ import annotations

import _io
import atexit
import contextlib
import gc
import os
import signal
import sys
import threading
from typing import Any, NoReturn

from .. import native
from ..channel import Channel
from . import terminal

_FLUSH_FAILED = 120  # Python's status when stdout cannot be flushed


def join_threads() -> None:
    with contextlib.suppress(BaseException):
        threading._shutdown()  # type: ignore[attr-defined]


def run_exit_hooks() -> None:
    with contextlib.suppress(BaseException):
        atexit._run_exitfuncs()


def flush_files(status: int) -> int:
    """Flush the files that this call opened, then the standard streams. Return the final status."""
    # Everything older than the call is frozen, and so not listed.
    _flush(gc.get_objects())
    return _flush_standard(status)


def finalise(status: int) -> int:
    """As flush_files, but also run the finaliser of every object that the call left."""
    gc.collect()
    left = gc.get_objects()
    _flush(left)
    mortal = {kind for kind in set(map(type, left)) if hasattr(kind, "__del__")}
    streams = [sys.stdout, sys.stderr]
    # A daemon thread could still be using them, or hold their locks.
    if threading.active_count() == 1:
        for item in [item for item in left if type(item) in mortal]:
            if not _wraps_standard_stream(item) and not any(item is stream for stream in streams):
                with contextlib.suppress(BaseException):
                    item.__del__()
    return _flush_standard(status)


def report(channel: Channel, status: int, fields: dict[str, Any], data: bytes = b"") -> None:
    """Tell the daemon that the call is over, unless only our exit can."""
    if channel.inherited or status < 0:
        leave(status)
    release_streams()
    terminal.detach(last_call=fields.get("retire") != "")
    try:
        channel.endanger_group(False)
        channel.send({"code": status, **fields}, data)
    except OSError:  # the module closed our descriptors
        leave(status)


def release_streams() -> None:
    """Ansible waits until nobody holds them."""
    with contextlib.suppress(OSError):
        null = os.open(os.devnull, os.O_RDWR)
        for fd in (0, 1, 2):
            os.dup2(null, fd)
        if null > 2:
            os.close(null)


def leave(status: int) -> NoReturn:
    if status < 0:
        signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status & 0xFF)


def _flush(objects: list[Any]) -> None:
    kinds = {kind for kind in set(map(type, objects)) if issubclass(kind, _io._IOBase)}
    if kinds:
        for file in [item for item in objects if type(item) in kinds]:
            with contextlib.suppress(Exception):
                if not file.closed and file.writable():
                    file.flush()


def _wraps_standard_stream(item: Any) -> bool:
    try:
        return issubclass(type(item), _io._IOBase) and item.fileno() <= 2
    except Exception:
        return False


def _flush_standard(status: int) -> int:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        try:
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()
        except Exception:
            status = _FLUSH_FAILED
    native.flush_c_streams()
    return status
