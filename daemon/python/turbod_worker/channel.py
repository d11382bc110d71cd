"""A process's two ties to the daemon: a socket for messages, and a lifeline."""

from __future__ import annotations

import _socket  # socket adds only enums and wrappers, whose pages each fork would copy
import array
import fcntl
import json
import os
import signal
import struct
from typing import Any, NamedTuple

from . import events

_HEADER = struct.Struct(">II")  # the sizes of the JSON and of the raw data
_MAX_FDS = 4
_PARKED = 50  # our descriptors sit up here, so that a module's get the numbers they would cold
_F_SETSIG = 10
_KILL = int(signal.SIGKILL)
_SPACE = _socket.CMSG_SPACE(_MAX_FDS * array.array("i").itemsize)

# Taken now, because modules may patch json.
_encode = json.JSONEncoder().encode
_decode = json.JSONDecoder().decode


class Message(NamedTuple):
    """One request from the daemon. The receiver owns the descriptors."""

    fields: dict[str, Any]
    data: bytes
    fds: list[int]


class Channel:
    """The kernel kills this process when the daemon's end of the lifeline closes.

    That needs no thread and no living parent, and works in a hung or stopped module.
    """

    current: Channel | None = None

    def __init__(self, socket_fd: int, lifeline: int) -> None:
        self._socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, park(socket_fd))
        self._socket.setblocking(True)  # whatever default timeout a library has set
        self._lifeline = park(lifeline)
        self._pid = os.getpid()
        self.endanger_group(False)
        fcntl.fcntl(self._lifeline, _F_SETSIG, _KILL)
        fcntl.fcntl(self._lifeline, fcntl.F_SETFL, os.O_ASYNC)
        Channel.current = self

    def fileno(self) -> int:
        return self._socket.fileno()

    @property
    def inherited(self) -> bool:
        """Whether this process is a copy that a module forked, and so no worker."""
        return os.getpid() != self._pid

    def endanger_group(self, endanger: bool) -> None:
        """Choose whether the daemon's death kills the whole process group, or this process only."""
        fcntl.fcntl(self._lifeline, fcntl.F_SETOWN, -self._pid if endanger else self._pid)

    def send(self, fields: dict[str, Any], data: bytes = b"") -> None:
        self._socket.sendall(pack({**fields, **events.take()}, data), _socket.MSG_NOSIGNAL)

    def send_exit(self, pid: int, status: int) -> None:
        """Report a child's end. After each fork, a zygote pays again for every page that it touches."""
        text = b'{"reaped":%d,"status":%d}' % (pid, status)
        self._socket.sendall(_HEADER.pack(len(text), 0) + text, _socket.MSG_NOSIGNAL)

    def receive(self) -> Message | None:
        """Return the next message, or None once the daemon has no more use for this process."""
        parts = self.receive_parts()
        return parts and decode(*parts)

    def receive_parts(self) -> tuple[bytes, bytes, list[int]] | None:
        """As receive, for a zygote, which leaves the decoding to its fork."""
        fds = array.array("i")
        try:
            head, extras, _, _ = self._socket.recvmsg(
                _HEADER.size, _SPACE, _socket.MSG_CMSG_CLOEXEC
            )
            for _, _, raw in extras:
                fds.frombytes(raw)
            text_size, data_size = _HEADER.unpack(head + self._read(_HEADER.size - len(head)))
            return self._read(text_size), self._read(data_size), fds.tolist()
        except (EOFError, ConnectionError):
            return None

    def stop_receiving(self) -> None:
        self._socket.shutdown(_socket.SHUT_RD)

    def _read(self, size: int) -> bytes:
        chunks = []
        while size:
            chunks.append(self._socket.recv(size, _socket.MSG_WAITALL))
            if not chunks[-1]:
                raise EOFError
            size -= len(chunks[-1])
        return b"".join(chunks)

    @classmethod
    def drop(cls) -> None:
        """Close the parent's ties in a forked child, whoever forked it."""
        channel, cls.current = cls.current, None
        if channel is not None:
            try:
                channel._socket.close()
                os.close(channel._lifeline)
            except OSError:
                pass  # the module closed them first


def decode(text: bytes, data: bytes, fds: list[int]) -> Message:
    return Message(_decode(text.decode()), data, fds)


def pack(fields: dict[str, Any], data: bytes = b"") -> bytes:
    text = _encode(fields).encode()
    return _HEADER.pack(len(text), len(data)) + text + data


def park(fd: int) -> int:
    try:
        parked: int = fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, _PARKED)
    except OSError:  # a low limit on open files
        os.set_inheritable(fd, False)
        return fd
    os.close(fd)
    return parked


os.register_at_fork(after_in_child=Channel.drop)
