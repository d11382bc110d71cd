"""If the kernel must kill for memory, it takes an idle Python of ours before anything else."""

from __future__ import annotations

import contextlib
import os

_FIRST = "1000"
_FILE = "/proc/self/oom_score_adj"

_raised = False


def _write(score: str) -> None:
    fd = os.open(_FILE, os.O_WRONLY)
    try:
        os.write(fd, score.encode())
    finally:
        os.close(fd)


def while_idle() -> None:
    global _raised
    with contextlib.suppress(OSError):
        _write(_FIRST)
        _raised = True


def as_caller(score: str) -> None:
    """Raises OSError if we have not the right to go that low."""
    if _raised and score:
        _write(score)
