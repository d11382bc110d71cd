"""The files that are kept between runs. docs/cache.md describes them.

Nothing here raises: what cannot be read is absent, and what cannot be kept lasts for this run only.
shared/entries.py has the format of an entry.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import json
import os
import time
from typing import Any, Iterator

from .client import settings
from .shared import entries
from .shared.entries import key_of as key_of

FORMAT = "v1"  # a directory of the cache; package controller knows it too

PAYLOADS = "payloads"
OUTLINES = "outlines"
BYTECODE = "bytecode"  # workers write there too, so it is trimmed once, by trim_lent
LIBRARIES = "libraries"
HISTORY = "history"
FIRST = "first"  # read by controller/first_module.go
_MAX_BYTES = {
    PAYLOADS: 96 << 20,
    OUTLINES: 8 << 20,
    BYTECODE: 80 << 20,
    LIBRARIES: 4 << 20,
    HISTORY: 4 << 20,
    FIRST: 16 << 20,
}
_MAX_UNUSED = 30 * entries.DAY
_BLOCK = 4096


def fits(disk: os.statvfs_result, size: int) -> bool:
    """Leaves the reserve of package room to other programs. Its testdata/disks.json holds us equal."""
    reserve = min(max(disk.f_blocks * disk.f_frsize // 4, 16 << 20), 256 << 20)
    has_inodes = not disk.f_files or disk.f_ffree >= 512
    return not disk.f_blocks or (has_inodes and disk.f_bavail * disk.f_frsize >= reserve + size)


def _check_room(root: str, size: int) -> None:
    if not fits(os.statvfs(root if os.path.exists(root) else os.path.dirname(root)), size):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _private_directory(path: str) -> str:
    with contextlib.suppress(FileExistsError):
        os.mkdir(path, 0o700)
    if not entries.is_ours(os.stat(path)):
        raise PermissionError(path)
    return path


def _directory_of(root: str, kind: str) -> str:
    directory = _private_directory(root)
    for name in (FORMAT, kind):
        directory = _private_directory(f"{directory}/{name}")
    return directory


def locate(setting: str) -> str:
    """Returns the cache that TURBO_CACHE_DIR selects, as package cache does, or "" for none."""
    if settings.is_yes_or_no(setting) or setting.startswith("~"):
        return ""
    parent = os.environ.get("XDG_CACHE_HOME") or os.path.join(os.environ.get("HOME", ""), ".cache")
    try:
        path = existing = os.path.abspath(setting) if setting else os.path.join(parent, "turbod")
        if not os.path.isabs(path):
            return ""
        while not os.path.exists(existing):
            existing = os.path.dirname(existing)
        if not setting and os.stat(existing).st_uid != os.geteuid():
            return ""  # a sudo that keeps HOME
        os.makedirs(path, 0o700, exist_ok=True)
        return _private_directory(os.path.realpath(path))
    except OSError:
        return ""


class Store:
    """Entries by kind and key, in the user's cache or else in a directory that ends with the run."""

    def __init__(self, cache_dir: str, run_dir: str) -> None:
        self.run_dir, self._cache_dir = run_dir, cache_dir
        self._roots = [cache_dir, run_dir] if cache_dir else [run_dir]

    def read(self, kind: str, key: str) -> bytes | None:
        for root in reversed(self._roots):  # the run's own entry is one that could not be replaced
            content = entries.read(f"{root}/{FORMAT}/{kind}", key)
            if content is not None:
                return content
        return None

    def write(self, kind: str, key: str, content: bytes) -> None:
        if len(content) > _MAX_BYTES[kind] // 2:
            return
        for root in self._roots:
            with contextlib.suppress(OSError):
                _check_room(root, len(content))
                directory = _directory_of(root, kind)
                entries.write(directory, key, content)
                if kind != BYTECODE:
                    _trim(directory, _MAX_BYTES[kind])
                return

    def lend(self, kind: str) -> str:
        """Returns the cache's directory for entries that others write, or "" if there is none."""
        with contextlib.suppress(OSError):
            if self._cache_dir:
                _check_room(self._cache_dir, 0)
                return _directory_of(self._cache_dir, kind)
        return ""

    def trim_lent(self, kind: str, since: float) -> None:
        with contextlib.suppress(OSError):
            directory = self.lend(kind)
            if os.stat(directory).st_mtime >= since:
                _trim(directory, _MAX_BYTES[kind])

    def read_json(self, kind: str, key: str) -> Any:
        content = self.read(kind, key)
        return None if content is None else json.loads(content)

    def write_json(self, kind: str, key: str, value: object) -> None:
        self.write(kind, key, json.dumps(value).encode())

    @contextlib.contextmanager
    def lock(self, key: str) -> Iterator[None]:
        """Keeps this run's processes from making one entry twice. Runs never wait for each other."""
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):
                file = stack.enter_context(open(self._run_file(f"{key}.lock"), "wb"))
                fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def claim(self, key: str) -> bool:
        """Returns True to the first of this run's processes that asks."""
        try:
            open(self._run_file(f"{key}.claimed"), "xb").close()
        except OSError:
            return False
        return True

    def _run_file(self, name: str) -> str:
        return f"{_private_directory(self.run_dir)}/{name}"


def _trim(directory: str, limit: int) -> None:
    found = []
    for entry in list(os.scandir(directory)):
        with contextlib.suppress(OSError):
            info = entry.stat(follow_symlinks=False)
            found.append((info.st_mtime, max(info.st_size, _BLOCK), entry.path))
    total, oldest = 0, time.time() - _MAX_UNUSED
    for used, size, path in sorted(found, reverse=True):
        total += size
        if total > limit or used < oldest:
            with contextlib.suppress(OSError):
                os.unlink(path)
