"""The format of a file in the cache: a checksum of its key and content, and then the content.

An entry is replaced by a rename and checked as it is read, so nobody needs a lock.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import stat
import time

DAY = 24 * 3600
MAX_SIZE = 48 << 20
_CHECKSUM_SIZE = hashlib.sha256().digest_size


def key_of(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:40]


def is_ours(info: os.stat_result) -> bool:
    return info.st_uid == os.geteuid() and not info.st_mode & 0o022


def read(directory: str, key: str) -> bytes | None:
    """Return None for an entry that is missing or damaged, or that another user could have written."""
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    try:
        with open(
            f"{directory}/{key}", "rb", 0, opener=lambda path, _: os.open(path, flags)
        ) as file:
            info = os.fstat(file.fileno())
            if not stat.S_ISREG(info.st_mode) or not is_ours(info) or info.st_size > MAX_SIZE:
                return None
            checksum, content = file.read(_CHECKSUM_SIZE), file.read()
            if time.time() - info.st_mtime > DAY:
                with contextlib.suppress(OSError):
                    os.utime(file.fileno())  # trimming takes this for the last use
    except OSError:
        return None
    return content if checksum == _checksum(key, content) else None


def write(directory: str, key: str, content: bytes) -> None:
    """Raises OSError, and then leaves nothing behind."""
    partial = f"{directory}/{key}.{os.urandom(4).hex()}"  # another container may have our pid
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(_checksum(key, content) + content)
        os.rename(partial, f"{directory}/{key}")
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(partial)
        raise


def _checksum(key: str, content: bytes) -> bytes:
    checksum = hashlib.sha256(key.encode())
    checksum.update(content)
    return checksum.digest()
