"""A worker leads a session, where a cold module may still ask to. The kernel refuses a leader that."""

from __future__ import annotations

import functools
import os
from typing import Callable

_getpid = os.getpid  # before any spy
_leader = 0


def lead() -> None:
    """The process can then take a terminal, and its parent's end never sends it a hang-up."""
    global _leader
    os.setsid()
    _leader = _getpid()


def grant_what_is_so() -> None:
    """Call in a base, before anything imports these functions by name."""
    for name in ("setsid", "setpgrp", "setpgid"):
        setattr(os, name, _granting(getattr(os, name)))


def _granting(real: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(real)
    def call(*ids: int) -> None:
        if _getpid() != _leader or not {0, _leader}.issuperset(ids):
            real(*ids)

    return call
