"""Connection plugins: when they load, and what the local transport reads of one."""

from __future__ import annotations

import os
import sys
from typing import Any, Callable, Container

import ansible.plugins.connection
from ansible.plugins.connection import ConnectionBase

from .gate import Feature, has, uses

LOCAL = Feature(
    "warm local tasks",
    has("PLUGIN:Connection.exec_command", "self cmd in_data sudoable"),
    has("PLUGIN:Connection._connect", "self"),
    uses("PLUGIN:Connection.exec_command", "cwd"),
    uses("ansible.plugins.connection:ConnectionBase.__init__", "_connected _play_context"),
)


def when_builtin_loads(name: str, use: Callable[[type], None]) -> None:
    """Importing the plugin ourselves would hide a user's own plugin of that name."""
    path = os.path.join(os.path.dirname(ansible.plugins.connection.__file__), name + ".py")

    _when_loads(lambda module: getattr(sys.modules.get(module), "__file__", None) == path, use)


def when_collections_load(modules: Container[str], use: Callable[[type], None]) -> None:
    _when_loads(modules.__contains__, use)


def _when_loads(is_chosen: Callable[[str], bool], use: Callable[[type], None]) -> None:
    def consider(kind: type) -> None:
        if kind.__name__ == "Connection" and is_chosen(kind.__module__):
            use(kind)

    earlier = vars(ConnectionBase).get("__init_subclass__")

    def init_subclass(kind: Any, /, **options: Any) -> None:
        if earlier:
            earlier.__func__(kind, **options)
        else:
            super(ConnectionBase, kind).__init_subclass__(**options)
        consider(kind)

    ConnectionBase.__init_subclass__ = classmethod(init_subclass)
    for kind in ConnectionBase.__subclasses__():
        consider(kind)


def connect(connection: Any) -> str:
    """Does what exec_command does first, and returns the host's name for the log."""
    if not connection._connected:
        connection._connect()
    return connection._play_context.remote_addr
