"""Messages to `turbod compare`. Go's controller/compare/observer.go has their fields."""

from __future__ import annotations

import dataclasses
import json
import math
import os
import socket
from typing import Any, Mapping

from ansible.errors import AnsibleError

_SOCKET = os.environ.pop("TURBO_COMPARE")  # tasks must see the user's own environment


def send(kind: str, **fields: Any) -> dict[str, Any]:
    """Each message has a connection of its own, so any thread of any fork may send one."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(None)
        connection.connect(_SOCKET)
        connection.sendall(json.dumps({"kind": kind, **fields}).encode())
        with connection.makefile("rb") as replies:
            return json.loads(replies.readline())


def send_or_stop(kind: str, **fields: Any) -> None:
    """Raises unless compare lets the run go on."""
    if not send(kind, **fields).get("go_on"):
        raise AnsibleError("turbod compare has stopped this run")


def plain(value: Any) -> Any:
    """Returns what JSON can hold and Go can read, without making two values one."""
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else repr(float(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if dataclasses.is_dataclass(value) and not isinstance(value, (Mapping, type)):
        # From core 2.19, errors and warnings.
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, (set, frozenset)):
        return sorted(map(plain, value), key=str)
    try:
        return str(value).encode(errors="backslashreplace").decode()
    except AnsibleError:  # a vault value with no password for it
        return f"<{type(value).__name__}>"
