"""Keeps a become user's idle daemon from failing a command such as `userdel builder`.

A daemon sees to that for the calls that it serves. This is for `raw`, `script` and cold calls.
"""

from __future__ import annotations

import contextlib
import os
import socket
from typing import Any

from . import helper, wire
from .classify import ModuleCall, OddCall, Work
from .errors import Cold

_MAKE_WAY = 33


def before(work: Work, text: Any, sudoable: bool, become_marker: str) -> None:
    """Has the helper stop the daemons of the accounts that a command is about to name."""
    if isinstance(work, (ModuleCall, OddCall)):
        data = work.payload
    elif sudoable and isinstance(text, (str, bytes)):  # Ansible's own chown and setfacl are not
        # The become wrapper, which comes before its marker, names the user who runs the command.
        data = os.fsencode(text)
        data = data.rpartition(become_marker.encode())[2] if become_marker else data
    else:
        return
    if helper.run_name():
        with contextlib.suppress(OSError, Cold), helper.connect() as sock:
            sock.settimeout(wire.PATIENCE)
            sock.sendall(wire.frame(_MAKE_WAY, b"", len(data)) + data, socket.MSG_NOSIGNAL)
            sock.recv(1)  # It closes the connection when they have gone.
