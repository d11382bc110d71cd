"""A call made straight to a running daemon, which saves starting turbo-client.

Until the commit, any trouble leaves the call to the client. After it, the call is never sent again.
"""

from __future__ import annotations

import contextlib
import io
import os
import signal
import socket
import stat
import struct
import subprocess
import threading
from types import FrameType
from typing import Any, Iterator, NamedTuple

from . import lifeline, wire

_FORWARDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_SEND_BUFFER = 1 << 20  # most payloads then leave in one write
_CREDENTIALS = struct.Struct("iII")


class Outcome(NamedTuple):
    """How a committed call ended."""

    status: int  # negative for a signal
    stdout: bytes
    stderr: bytes
    error: str = ""  # the daemon ended the call, or was lost


class _Signalled(BaseException):
    pass


def _is_private(directory: str) -> bool:
    info = os.lstat(directory)
    return stat.S_ISDIR(info.st_mode) and info.st_uid == os.geteuid() and not info.st_mode & 0o022


def _connect(sock: socket.socket, directory: str, collection: str) -> bool:
    if not _is_private(directory):
        return False
    sock.settimeout(wire.PATIENCE)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)
    sock.connect(f"{directory}/{collection}.sock")
    peer = sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    return _CREDENTIALS.unpack(peer)[1] in (os.geteuid(), 0)  # root is systemd


def call(
    directory: str, build: str, python: str, env: list[bytes], cwd: str, payload: bytes
) -> Outcome | None:
    """Returns None if nothing ran."""
    with socket.socket(socket.AF_UNIX) as sock, sock.makefile("rb") as stream:
        try:
            if not _connect(sock, directory, wire.collection_of(payload)):
                return None
            head = wire.call(
                build.encode(), os.fsencode(python), env, os.fsencode(cwd), len(payload)
            )
            sock.sendall(head + payload, socket.MSG_NOSIGNAL)
            kind = wire.WAIT
            while kind == wire.WAIT:
                kind, body, _ = wire.read(stream)
            if kind == wire.EXIT:  # an operator cancelled it, so it must not run at all
                return Outcome(1, b"", b"", f"cancelled: {wire.fields(body).get('error')}")
            if kind != wire.OFFER:
                return None
            sock.settimeout(None)
            sock.sendall(wire.frame(wire.COMMIT), socket.MSG_NOSIGNAL)  # delivered whole, or not
        except (OSError, wire.ProtocolError):
            return None
        return _await_exit(sock, stream)


def _await_exit(sock: socket.socket, stream: io.BufferedIOBase) -> Outcome:
    output: dict[int, list[bytes]] = {wire.STDOUT: [], wire.STDERR: []}
    ending: dict[str, Any] = {}
    try:
        with _passing_signals_to(sock):
            kind, body, data = wire.read(stream)
            while kind != wire.EXIT:
                output.get(kind, []).append(data)
                kind, body, data = wire.read(stream)
            ending = wire.fields(body)
    except (OSError, wire.ProtocolError) as error:
        ending["error"] = (
            f"lost the daemon while the module ran ({error}); "
            "the outcome is unknown, and the module was not run again"
        )
    except _Signalled as caught:
        number = ending["signal"] = caught.args[0]
        signal.raise_signal(number)  # now for Ansible's own handler
    except BaseException:  # the task's `timeout`
        _let_finish(sock)
        raise
    return Outcome(
        -ending.get("signal", 0) or ending.get("code", 0),
        b"".join(output[wire.STDOUT]),
        b"".join(output[wire.STDERR]),
        ending.get("error", ""),
    )


@contextlib.contextmanager
def _passing_signals_to(sock: socket.socket) -> Iterator[None]:
    """Raises _Signalled for the first signal, and ignores others until the module has that one.

    A controller that is told to end follows up with TERM, and then goes.
    """
    interrupted = False

    def interrupt(number: int, _: FrameType | None) -> None:
        nonlocal interrupted
        if not interrupted:
            interrupted = True
            raise _Signalled(number)

    previous = {}
    try:
        if threading.current_thread() is threading.main_thread():
            for number in (*_FORWARDED, lifeline.ORPHANED):
                handler = signal.getsignal(number)
                if handler not in (signal.SIG_IGN, None):
                    previous[number] = handler
                    signal.signal(number, interrupt)
        yield
    except _Signalled as caught:
        if caught.args[0] in _FORWARDED:
            with contextlib.suppress(OSError):
                sock.sendall(wire.signal(caught.args[0]), socket.MSG_NOSIGNAL)
            _let_finish(sock)
        raise
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _let_finish(sock: socket.socket) -> None:
    """Hands the connection to a reader that outlives this process.

    The daemon kills a call whose connection closes, but a module that Ansible gives up on runs to
    its end, clean-up included.
    """
    with contextlib.suppress(OSError):
        subprocess.Popen(
            ["/bin/cat"],
            stdin=sock.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
