"""Finds a daemon's socket as package rundir does. protocol/testdata/vectors.json holds it to that."""

from __future__ import annotations

import hashlib
import os
import stat


def locate(setting: str, cwd: str) -> str:
    if setting:
        return "/" + os.path.normpath(os.path.join(cwd, setting)).lstrip("/")
    uid = os.geteuid()
    try:
        info = os.stat(f"/run/user/{uid}")
        if stat.S_ISDIR(info.st_mode) and info.st_uid == uid:
            return f"/run/user/{uid}/turbod"
    except OSError:
        pass
    if uid == 0 and os.access("/run", os.W_OK):
        return "/run/turbod-0"
    return f"/tmp/turbod-{uid}"


def is_private(directory: str) -> bool:
    info = os.lstat(directory)
    return stat.S_ISDIR(info.st_mode) and info.st_uid == os.geteuid() and not info.st_mode & 0o022


def socket_name(collection: str) -> str:
    if len(collection) > 64:
        collection = f"{collection[:47]}~{hashlib.sha256(collection.encode()).hexdigest()[:16]}"
    return collection + ".sock"
