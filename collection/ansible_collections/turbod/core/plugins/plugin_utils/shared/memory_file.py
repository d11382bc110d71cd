"""Files that are in no file system."""

from __future__ import annotations

import os
import tempfile


def create() -> int:
    """Return the descriptor of a file with no name."""
    try:
        return os.memfd_create("output")
    except (AttributeError, OSError):
        with tempfile.TemporaryFile() as file:
            return os.dup(file.fileno())
