"""Uploads and downloads over the link. Large files, and any that fail, are the builtin plugin's.

So is an upload to anywhere but the task's private directory, where sftp's umask would matter.
"""

from __future__ import annotations

import contextlib
import enum
import os
import stat
import tempfile
from typing import Any, Callable

import ansible.constants as C
from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ..client.errors import Cold
from ..command import ansiballz, make_way
from . import link
from .escalation import Output
from .host import Remote

display = Display()


class Attributes(enum.Enum):
    """What a plugin gives the file that it uploads."""

    NEW_FILES = enum.auto()  # mode 666, less the umask
    SOURCES = enum.auto()  # the source's mode, less the umask
    SOURCES_WITH_TIME = enum.auto()  # the source's mode and time


def put(
    builtin: Callable[..., Any], remote: Remote, source: str, path: str, attributes: Attributes
) -> bool:
    """Returns False to leave the file to the builtin plugin."""
    content, mode, modified = _read_small(source)
    payload = content if content is not None else ansiballz.read(source)
    if payload and "/AnsiballZ_" in path and ansiballz.is_payload(payload):
        remote.payloads = {path: payload}
    else:
        remote.uploads = {path: make_way.as_script(content or b"")}
    if content is None or not _is_plain(path) or not remote.owns(path) or not remote.has_link():
        remote.flush()
        return False
    if attributes is Attributes.NEW_FILES:
        mode = 0o666
    modified = max(modified, 1) if attributes is Attributes.SOURCES_WITH_TIME else 0

    def by_builtin() -> None:
        with tempfile.NamedTemporaryFile(dir=C.DEFAULT_LOCAL_TMP) as copy:
            copy.write(content)
            copy.flush()
            os.fchmod(copy.fileno(), mode | stat.S_IRUSR)
            if modified:
                os.utime(copy.name, ns=(modified, modified))
            builtin(copy.name, path)

    display.vvv(f"PUT {source} TO {path}", host=remote.target.address)
    remote.hold(link.Chore("write", path, mode, content, by_builtin, modified))
    return True


def _read_small(path: str) -> tuple[bytes | None, int, int]:
    """Returns its content, mode and time."""
    with contextlib.suppress(OSError):
        info = os.stat(path)
        if stat.S_ISREG(info.st_mode) and info.st_size <= link.MAX_FILE:
            with open(path, "rb", buffering=0) as file:
                return file.read(), info.st_mode & 0o777, info.st_mtime_ns
    return None, 0, 0


def _is_plain(path: str) -> bool:
    """sftp and scp read some characters in their own ways."""
    return path.startswith("/") and not any(char in path for char in "*?[]{}\\\n")


class _Download(Output):
    size = 0

    def take(self, stream: int, data: bytes) -> bytes | None:
        self.size += len(data)
        if self.size > 2 * link.MAX_FILE:
            raise AnsibleConnectionFailure("turbod: the agent sends more than it may")
        return super().take(stream, data)


def fetch(connection: Any, remote: Remote, source: str, path: str) -> bool:
    """Returns False to leave the file to the builtin plugin."""
    if not _is_plain(source) or not remote.has_link():
        remote.flush()
        return False
    download = _Download()
    try:
        mode = (
            remote.run(lambda _: link.Request({"fetch": source}), download).get("mode", 0)
            | stat.S_IWUSR
        )
        if connection.get_option("ssh_transfer_method") == "piped":
            mode = 0o666
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(download.text(0))
    except (Cold, link.InTheWay, OSError):
        remote.flush()
        return False
    except AnsibleConnectionFailure:
        if not remote.may_retry:
            raise
        remote.recover()
        return False
    display.vvv(f"FETCH {source} TO {path}", host=remote.target.address)
    return True
