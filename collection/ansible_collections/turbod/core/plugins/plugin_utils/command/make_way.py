"""Keeps turbod from failing a command such as `userdel builder` or `umount /var/tmp`.

A daemon sees to that for the calls that it serves. This is for `raw`, `script` and cold calls.
Package conflict judges the words; all that happens here is a choice of what to show it.
"""

from __future__ import annotations

import contextlib
import os
import re
from typing import Any

from ..client import helper, run, wire
from ..client.errors import Cold
from . import ansiballz
from .classify import ModuleCall, OddCall, Work

_MAKE_WAY = 33
_MAX_SCRIPT = 256 << 10
_UPLOAD = re.compile(rb"""/[^\s'"]*/ansible-tmp-[\d.-]+/[^\s'"]+""")


def may_unmount(work: bytes) -> bool:
    """See conflict.MayUnmount."""
    return b"mount" in work


def may_change_account(payload: bytes) -> bool:
    """Returns whether a module may need its own user to have no other process."""
    module = ansiballz.names_of(payload)[1].rpartition(".")[2]
    return module == "user" or any(word in payload for word in (b"usermod", b"userdel", b"deluser"))


def as_script(content: bytes) -> bytes:
    """Returns what is worth reading of a file that a command may run."""
    return b"" if b"\0" in content[:512] else content[:_MAX_SCRIPT]


def subject(work: Work, text: Any, sudoable: bool, become_marker: str) -> bytes:
    """Returns the payload or command in which to look for conflicts. It may be empty."""
    if isinstance(work, (ModuleCall, OddCall)):
        module = ansiballz.names_of(work.payload)[1].rpartition(".")[2]
        has_words = module in ("user", "command") or may_unmount(work.payload)
        return work.payload if has_words else module.encode()
    if not sudoable or not isinstance(text, (str, bytes)):  # Ansible's own chown and setfacl
        return b""
    # The become wrapper, which comes before its marker, names the user who runs the command.
    command = os.fsencode(text)
    return command.rpartition(become_marker.encode())[2] if become_marker else command


def locally(data: bytes) -> None:
    """Has the helper stop the daemons that may be in the way of data."""
    if data and helper.run_name() and not run.PORTABLE:
        for path in [] if ansiballz.is_payload(data) else _UPLOAD.findall(data)[:1]:
            with contextlib.suppress(OSError), open(path, "rb") as script:
                data += b"\n" + as_script(script.read(_MAX_SCRIPT))
        with contextlib.suppress(OSError, Cold), helper.connect() as sock:
            sock.settimeout(wire.ANSWER_TIMEOUT)
            helper.send(sock, wire.frame(_MAKE_WAY, b"", len(data)) + data)
            sock.recv(1)  # It closes the connection when they have gone.
