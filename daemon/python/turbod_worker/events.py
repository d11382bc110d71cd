"""What a process has to tell the daemon's log and counters. It travels with the next reply."""

from __future__ import annotations

import os
from typing import Any

_OWN_DIR = os.path.dirname(__file__) + "/"
_MAX_PENDING = 32

_degraded: list[dict[str, str]] = []
_told: set[tuple[str, str]] = set()
_counts: dict[str, int] = {}


def degraded(code: str, reason: str) -> None:
    """Report lost speed, once for each process. The codes are listed in protocol/codes.go.

    The reason is logged, so it must hold no argument, environment value or exception text.
    """
    if (code, reason) not in _told and len(_degraded) < _MAX_PENDING:
        _told.add((code, reason))
        _degraded.append({"code": code, "reason": reason})


def describe(error: BaseException) -> str:
    """Name an exception's type and the last of our lines that it passed. Its text could hold anything."""
    place, entry = "", error.__traceback__
    while entry is not None:
        file = entry.tb_frame.f_code.co_filename
        if file.startswith(_OWN_DIR):
            place = f" at {file[len(_OWN_DIR) :]}:{entry.tb_lineno}"
        entry = entry.tb_next
    return type(error).__name__ + place


def login_made() -> None:
    _counts["logins"] = _counts.get("logins", 0) + 1


def logged_in() -> bool:
    return "logins" in _counts


def login_reused() -> None:
    _counts["logins_reused"] = _counts.get("logins_reused", 0) + 1


def take() -> dict[str, Any]:
    """Return, as fields of a reply, what has happened since the last time."""
    if not _degraded and not _counts:
        return {}
    fields = {"degraded": _degraded[:], **_counts}
    _degraded.clear()
    _counts.clear()
    return fields
