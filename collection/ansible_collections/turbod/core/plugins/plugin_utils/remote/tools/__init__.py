"""The tools that run a command in a container, one in each file. The agent has their manners."""

from __future__ import annotations

from .chroot import Chroot
from .docker import Docker
from .podman import Podman
from .tool import Tool

_ALL: tuple[Tool, ...] = (Podman(), Docker(), Chroot())
BY_MODULE = {tool.module: tool for tool in _ALL}
