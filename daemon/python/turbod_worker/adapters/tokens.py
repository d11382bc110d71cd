"""Short-lived credentials that a worker holds in memory until they near their expiry."""

from __future__ import annotations

import os
import time
from typing import Any

_MAX_KEPT = 16
_MARGIN = 300  # seconds before the expiry, or half of a shorter life


def setting() -> bool | None:
    """Return the task's TURBO_KEEP_TOKENS, or None if unset. The daemon has refused other words."""
    word = os.environ.get("TURBO_KEEP_TOKENS", "").strip().lower()
    return word in ("yes", "true", "on", "1", "y") if word else None


class Tokens:
    """Each key must hold everything that tells one identity from another."""

    def __init__(self) -> None:
        self._kept: dict[object, tuple[Any, float]] = {}  # least recently used first

    def get(self, key: object) -> Any:
        token, until = self._kept.pop(key, (None, 0.0))
        if time.time() >= until:
            return None
        self._kept[key] = token, until
        return token

    def keep(self, key: object, token: Any, expiry: float) -> None:
        self._kept[key] = token, expiry - min(_MARGIN, (expiry - time.time()) / 2)
        if len(self._kept) > _MAX_KEPT:
            del self._kept[next(iter(self._kept))]

    def clear(self) -> None:
        self._kept.clear()

    def forget(self, key: object) -> None:
        self._kept.pop(key, None)
