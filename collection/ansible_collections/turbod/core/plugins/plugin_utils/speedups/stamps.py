"""Short digests of files that change whenever the files do, mostly without reading them."""

from __future__ import annotations

import hashlib
import os
import stat
import time
from typing import Iterable

# A file younger than one step of its file system's clock could change again unseen.
_SECOND = 10**9
_FINE_STEP, _COARSE_STEP = _SECOND // 20, 2 * _SECOND
_MAX_FILES = 10_000


def _describe(path: str, info: os.stat_result, now: int) -> str:
    """The change time is there because archives and `cp -p` set the modification time."""
    text = f"{path!a} {info.st_ino} {info.st_size} {info.st_mtime_ns} {info.st_ctime_ns}"
    step = _FINE_STEP if info.st_ctime_ns % _SECOND else _COARSE_STEP
    if now - info.st_ctime_ns < step and stat.S_ISREG(info.st_mode):
        with open(path, "rb") as file:
            text += hashlib.sha256(file.read()).hexdigest()
    return text


def _digest(lines: list[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def of_trees(roots: Iterable[str]) -> str:
    """Covers all that is below the roots, through symbolic links. Raises OSError if it cannot."""
    lines: list[str] = []
    now = time.time_ns()
    pending = [root for root in roots if os.path.isdir(root)]
    while pending:
        directory = pending.pop()
        lines.append(ascii(directory))
        for entry in list(os.scandir(directory)):
            if entry.is_dir():
                if entry.name != "__pycache__":
                    pending.append(entry.path)
            elif entry.is_file():
                lines.append(_describe(entry.path, entry.stat(), now))
        if len(lines) > _MAX_FILES:
            raise OSError(f"too many files beside {directory}")
    return _digest(sorted(lines))


def of_paths(paths: Iterable[str]) -> str:
    """Covers what each path is, if anything, and the names in a directory that ends with a slash."""
    lines = []
    now = time.time_ns()
    for path in paths:
        try:
            info = os.stat(path)
            if not stat.S_ISDIR(info.st_mode):
                lines.append(_describe(path, info, now))
            elif path.endswith(os.sep):
                lines.append(ascii(sorted(set(os.listdir(path)) - {"__pycache__"})))
            else:
                lines.append("a directory")
        except OSError as error:
            lines.append(str(error.errno))
    return _digest(lines)
