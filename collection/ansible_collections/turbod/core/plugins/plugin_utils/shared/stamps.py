"""Values that change whenever files do, without reading them."""

from __future__ import annotations

import os
import time
from typing import Iterable

from .entries import key_of

# A file system's clock moves in steps, and a file could change twice within one.
_SECOND = 10**9
_FINE_STEP, _COARSE_STEP = _SECOND // 50, 2 * _SECOND
_MAX_FILES = 10_000
# Taken before the recorder's spies stand in their place.
_stat, _listdir, _now = os.stat, os.listdir, time.time_ns


def of_file(path: str) -> tuple[int, ...] | None:
    """Return None if there is no such file or directory.

    The change time is there because archives and `cp -p` set the modification time. The device is
    not, because each container numbers the same files' anew.
    """
    try:
        info = _stat(path)
    except (OSError, ValueError):
        return None
    stamp = info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns
    now = _now()
    age = now - info.st_ctime_ns
    if info.st_ctime_ns % _SECOND == 0 and abs(age) < _COARSE_STEP:
        return (*stamp, now)  # too long to wait, so it equals no later stamp
    if abs(age) < _FINE_STEP:
        time.sleep((_FINE_STEP - age) / _SECOND)
    return stamp


def of_listing(path: str) -> object:
    """Cover the names in a directory."""
    try:
        return sorted(set(_listdir(path)) - {"__pycache__"})
    except OSError:
        return of_file(path)  # it may be there, as a file or closed to us


def of_trees(roots: Iterable[str]) -> str:
    """Cover all that is below the roots, through symbolic links. Raises OSError if it cannot."""
    found: dict[str, object] = {}
    pending = [root for root in roots if os.path.isdir(root)]
    while pending:
        directory = pending.pop()
        found[directory] = "a directory"
        for entry in list(os.scandir(directory)):
            if entry.is_dir():
                if entry.name != "__pycache__":
                    pending.append(entry.path)
            elif entry.is_file():
                found[entry.path] = of_file(entry.path)
        if len(found) > _MAX_FILES:
            raise OSError(f"too many files beside {directory}")
    return key_of(sorted(found.items()))
