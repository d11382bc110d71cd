"""What is fixed for a whole run: where turbod's programs are, and what `turbod run` asked for."""

from __future__ import annotations

import json
import os
import shutil
import sys
from typing import Any

from . import settings

HANDOVER_VARIABLE = "TURBO_HANDOVER"


def _read_handover() -> dict[str, Any]:
    """See Handover in package controller. Another release's means nothing to us."""
    try:
        handover = json.loads(os.environ.get(HANDOVER_VARIABLE, ""))
    except ValueError:
        return {}
    return handover if isinstance(handover, dict) and "turbod" in handover else {}


def _find(program: str, *first: str) -> str:
    places = [*first, os.path.dirname(sys.executable), *os.get_exec_path()]
    found = shutil.which(program, path=os.pathsep.join(places))
    return os.path.abspath(found) if found else ""


HANDOVER = _read_handover()
WRAPPED = bool(HANDOVER)
CLIENT = _find(settings.lookup("TURBO_CLIENT") or "turbo-client")
TURBOD: str = HANDOVER.get("turbod") or _find("turbod", os.path.dirname(os.path.realpath(CLIENT)))
SSH: bool = HANDOVER["ssh"] if WRAPPED else settings.is_yes("TURBO_SSH")
CONTAINERS = bool(HANDOVER.get("containers")) if WRAPPED else settings.is_yes("TURBO_CONTAINERS")
# There is no daemon here, and nothing that only Linux has may be used. See package protocol/system.
PORTABLE: bool = sys.platform != "linux" or HANDOVER.get("portable", False)


def is_client(path: str) -> bool:
    if not os.path.isabs(path) or not os.path.exists(path):
        return False
    return os.path.basename(path) == "turbo-client" or os.path.samefile(path, CLIENT)


def is_reported() -> bool:
    """Returns whether anyone will read the run's counts."""
    if WRAPPED:
        return bool(HANDOVER["report_to"]) and not HANDOVER.get("unread")
    has_report = settings.lookup("TURBO_REPORT") and not settings.is_off("TURBO_REPORT")
    if has_report or settings.is_yes("TURBO_SUMMARY"):
        return True
    return not settings.lookup("TURBO_SUMMARY") and os.isatty(2)


def child_environment() -> list[bytes]:
    """Returns what a program that Ansible starts would inherit."""
    hidden = b"TURBO_CLIENT" if WRAPPED and HANDOVER["added_client"] else b""
    return [name + b"=" + value for name, value in os.environb.items() if name != hidden]


def hide_from_tasks() -> None:
    """Tasks must see the user's own environment."""
    if WRAPPED:
        del os.environ[HANDOVER_VARIABLE]
        if HANDOVER["added_client"]:
            os.unsetenv("TURBO_CLIENT")  # lookups still find it in os.environ; no child inherits it
