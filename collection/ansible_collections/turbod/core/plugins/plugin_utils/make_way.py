"""Keeps a become user's idle daemon from failing a command such as `userdel builder`.

A daemon sees to that for the calls that it serves. This is for `raw`, `script` and cold calls.
"""

from __future__ import annotations

import contextlib
import os
import socket
from typing import Any

from . import helper, payloads, wire
from .classify import ModuleCall, OddCall, Work
from .errors import Cold

_MAKE_WAY = 33


def subject(work: Work, text: Any, sudoable: bool, become_marker: str) -> bytes:
    """Returns the payload or command in which to look for accounts. It may be empty."""
    if isinstance(work, (ModuleCall, OddCall)):
        module = payloads.names_of(work.payload)[1].rpartition(".")[2]
        return work.payload if module in ("user", "command") else b""
    if not sudoable or not isinstance(text, (str, bytes)):  # Ansible's own chown and setfacl
        return b""
    # The become wrapper, which comes before its marker, names the user who runs the command.
    command = os.fsencode(text)
    return command.rpartition(become_marker.encode())[2] if become_marker else command


def locally(data: bytes) -> None:
    """Has the helper stop the daemons of the accounts that data names."""
    if data and helper.run_name():
        with contextlib.suppress(OSError, Cold), helper.connect() as sock:
            sock.settimeout(wire.ANSWER_TIMEOUT)
            sock.sendall(wire.frame(_MAKE_WAY, b"", len(data)) + data, socket.MSG_NOSIGNAL)
            sock.recv(1)  # It closes the connection when they have gone.
