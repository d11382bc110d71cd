"""Keeps a kubeconfig's inline keys and certificates in memory.

The kubernetes library copies them to temporary files, which it removes only as Python exits. A kept
client needs them for each new connection, so they become files that have no name on any disk.
"""

from __future__ import annotations

import os
import sys
from typing import Any, Callable

from ..shared import memory_file
from .patches import Original, Patches

_LOADER = "kubernetes.config.kube_config"


class InlineFiles:
    def __init__(self) -> None:
        self._patches = Patches("inline certificates in memory")
        self._files: dict[bytes, int] = {}  # descriptors, by content
        with self._patches.guard():
            self._patches.wrap(sys.modules[_LOADER], "_create_temp_file_with_content", self._create)

    def after_call(self, in_use: Callable[[str], bool]) -> None:
        """Close each file whose path is not in use, and remove any that the library made itself."""
        for content, fd in list(self._files.items()):
            if not in_use(_path(fd)):
                os.close(self._files.pop(content))
        sys.modules[_LOADER]._cleanup_temp_files()

    def _create(self, _original: Original, content: Any, *_: Any, **__: Any) -> str:
        data = content.encode() if isinstance(content, str) else content
        if data not in self._files:
            fd = memory_file.create()
            with open(fd, "wb", closefd=False) as file:
                file.write(data)
            self._files[data] = fd
        return _path(self._files[data])


def _path(fd: int) -> str:
    """Not /proc/self, so that a program which the module runs can read it too."""
    return f"{os.path.realpath('/proc/self')}/fd/{fd}"
