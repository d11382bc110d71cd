"""community.general.chroot: `chroot DIRECTORY SHELL -c COMMAND`, in the controller's environment."""

from __future__ import annotations

from .tool import Tool


class Chroot(Tool):
    name = "chroot"
    module = "ansible_collections.community.general.plugins.connection.chroot"
