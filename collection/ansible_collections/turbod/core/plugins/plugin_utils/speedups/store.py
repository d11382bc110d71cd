"""The files that are kept between runs. docs/cache.md describes them.

Nothing here raises: what cannot be read is absent, and what cannot be kept lasts for this run only.
An entry is replaced by a rename and carries a checksum, so readers need no lock.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import hashlib
import json
import os
import stat
import time
from typing import Any, Iterator

FORMAT = "v1"  # a directory of the cache; package controller knows it too

PAYLOADS = "payloads"
OUTLINES = "outlines"
BYTECODE = "bytecode"
COMPILED = "compiled"  # written by workers: see turbod_worker/bytecode.py
LIBRARIES = "libraries"
HISTORY = "history"
FIRST = "first"  # read by controller/first_module.go
_MAX_BYTES = {
    PAYLOADS: 96 << 20,
    OUTLINES: 8 << 20,
    BYTECODE: 16 << 20,
    COMPILED: 64 << 20,
    LIBRARIES: 4 << 20,
    HISTORY: 4 << 20,
    FIRST: 16 << 20,
}
_DAY = 24 * 3600
_MAX_UNUSED = 30 * _DAY
_BLOCK = 4096
_CHECKSUM_SIZE = hashlib.sha256().digest_size


def key_of(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:40]


def _checksum(key: str, content: bytes) -> bytes:
    checksum = hashlib.sha256(key.encode())
    checksum.update(content)
    return checksum.digest()


def _is_ours(info: os.stat_result) -> bool:
    return info.st_uid == os.geteuid() and not info.st_mode & 0o022


def _check_room(root: str, size: int) -> None:
    """Leaves the reserve of package room to other programs."""
    disk = os.statvfs(root if os.path.exists(root) else os.path.dirname(root))
    reserve = min(max(disk.f_blocks * disk.f_frsize // 4, 16 << 20), 256 << 20)
    if disk.f_blocks and disk.f_bavail * disk.f_frsize < reserve + size:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _private_directory(path: str) -> str:
    with contextlib.suppress(FileExistsError):
        os.mkdir(path, 0o700)
    if not _is_ours(os.stat(path)):
        raise PermissionError(path)
    return path


def _directory_of(root: str, kind: str) -> str:
    directory = _private_directory(root)
    for name in (FORMAT, kind):
        directory = _private_directory(f"{directory}/{name}")
    return directory


def locate(setting: str) -> str:
    """Returns the cache that TURBO_CACHE_DIR selects, as package cache does, or "" for none."""
    if setting.lower() in ("off", "false") or setting.startswith("~"):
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
            with contextlib.suppress(OSError):
                content = _read(f"{root}/{FORMAT}/{kind}/{key}", key, _MAX_BYTES[kind])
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
                _write(f"{directory}/{key}", _checksum(key, content) + content)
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


def _read(path: str, key: str, limit: int) -> bytes | None:
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", 0) as file:
        info = os.fstat(file.fileno())
        if not (stat.S_ISREG(info.st_mode) and _is_ours(info) and info.st_size <= limit):
            return None
        checksum, content = file.read(_CHECKSUM_SIZE), file.read()
        if time.time() - info.st_mtime > _DAY:
            with contextlib.suppress(OSError):
                os.utime(file.fileno())  # trimming takes this for the last use
    return content if checksum == _checksum(key, content) else None


def _write(path: str, content: bytes) -> None:
    partial = f"{path}.{os.urandom(4).hex()}"  # runs in other containers may have this pid
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(content)
        os.rename(partial, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(partial)
        raise


def _trim(directory: str, limit: int) -> None:
    entries = []
    for entry in list(os.scandir(directory)):
        with contextlib.suppress(OSError):
            info = entry.stat(follow_symlinks=False)
            entries.append((info.st_mtime, max(info.st_size, _BLOCK), entry.path))
    total, oldest = 0, time.time() - _MAX_UNUSED
    for used, size, path in sorted(entries, reverse=True):
        total += size
        if total > limit or used < oldest:
            with contextlib.suppress(OSError):
                os.unlink(path)
