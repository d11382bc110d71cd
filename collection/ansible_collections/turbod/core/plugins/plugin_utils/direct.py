"""A call made straight to its daemon's socket, as package client makes one.

Until the commit, any trouble means Cold. After it, the call is never sent again.
"""

from __future__ import annotations

import contextlib
import json
import os
import socket
import struct
import subprocess
from typing import Any, Callable, NamedTuple

from . import helper, payloads, run, rundir, signals, wire
from .commands import Result
from .errors import Cold, Failure

_SEND_BUFFER = 1 << 20  # most payloads then leave in one write
_CREDENTIALS = struct.Struct("iII")
_MAX_ADDRESS = 107
_MAX_ATTEMPTS = 20  # times that we find a daemon just as it leaves


class Request(NamedTuple):
    runtime_dir: str
    python: str
    env: dict[bytes, bytes]
    cwd: str
    payload: bytes
    compiled: str = ""  # see protocol.Call


class _Retry(Exception):
    """The daemon went away, and its successor may accept."""


def call(request: Request, committed: Callable[[], None]) -> Result:
    """The status is negative for a module that died of a signal."""
    with _get_offer(request) as daemon:
        return _await_exit(daemon, committed)


def frame(request: Request) -> bytes:
    env = list(map(b"=".join, request.env.items()))
    python, cwd, compiled = map(os.fsencode, (request.python, request.cwd, request.compiled))
    build, name, size = run.BUILD.encode(), helper.run_name().encode(), len(request.payload)
    head = wire.call(build, python, env, cwd, name, size, _hidden_umask(), compiled)
    return head + request.payload


def _get_offer(request: Request) -> wire.Peer:
    """Returns a connection on which a worker is ready."""
    collection, whole = payloads.names_of(request.payload)[0], frame(request)
    for _ in range(_MAX_ATTEMPTS):
        try:
            with contextlib.ExitStack() as until_answered:
                daemon = _connect(request.runtime_dir, collection)
                if daemon is None:
                    _start_daemon(request, collection, until_answered)
                    daemon = _connect(request.runtime_dir, collection)
                if daemon is None:
                    raise _Retry("it does not listen")
                return _ask(daemon, whole)
        except _Retry as retry:
            reason = f"the daemon went away: {retry}"
    raise Cold("daemon_leaving", reason)


def _hidden_umask() -> int | None:
    """Reads it only where the daemon cannot, as under gVisor: reading means setting it."""
    with contextlib.suppress(OSError), open("/proc/self/status", "rb") as status:
        if b"\nUmask:" in status.read():
            return None
    umask = os.umask(0o077)
    os.umask(umask)
    return umask


def _connect(directory: str, collection: str) -> wire.Peer | None:
    """Returns None to have the client start a daemon, or say what is wrong with the directory."""
    with contextlib.ExitStack() as unless_connected, contextlib.ExitStack() as meanwhile:
        try:
            if not rundir.is_private(directory):
                return None
            path = f"{directory}/{rundir.socket_name(collection)}"
            if len(os.fsencode(path)) > _MAX_ADDRESS:
                fd = os.open(directory, os.O_PATH)
                meanwhile.callback(os.close, fd)
                path = f"/proc/self/fd/{fd}/{rundir.socket_name(collection)}"
            sock = unless_connected.enter_context(socket.socket(socket.AF_UNIX))
            sock.settimeout(wire.ANSWER_TIMEOUT)
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)
            sock.connect(path)
            peer = sock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        except (FileNotFoundError, ConnectionRefusedError, NotADirectoryError):
            return None
        except OSError as error:
            raise Cold("runtime_dir", f"connect to the daemon in {directory}: {error}") from None
        uid = _CREDENTIALS.unpack(peer)[1]
        if uid not in (os.geteuid(), 0):  # root is systemd
            raise Cold("runtime_dir", f"{path}: its listener has uid {uid}, not {os.geteuid()}")
        unless_connected.pop_all()
        return wire.Peer(sock)


def _start_daemon(request: Request, collection: str, until_answered: contextlib.ExitStack) -> None:
    """However small the TTL, the daemon waits for us as long as the client that started it lives."""
    env = {**request.env, b"TURBO_RUNTIME_DIR": os.fsencode(request.runtime_dir)}
    try:
        client = subprocess.Popen(
            [run.CLIENT, "--turbod-start", collection],
            env=env,
            cwd=".",  # or Python uses posix_spawn, whose child ignores glibc's own signals
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
    except OSError as error:
        raise Cold("daemon_start", f"run {run.CLIENT}: {error.strerror}") from None
    until_answered.enter_context(client)
    assert client.stdout is not None
    try:
        answer = json.loads(client.stdout.readline())
    except ValueError:
        raise Cold("other_build", f"{run.CLIENT} is of another release, or was killed") from None
    if answer["reason"]:
        raise _refusal(answer)


def _refusal(decline: dict[str, Any]) -> Exception:
    code, reason = decline.get("code") or "other", decline.get("reason", "")
    if decline.get("retry"):
        return _Retry(reason)
    return Failure(reason) if code == "bad_setting" else Cold(code, reason)


def _ask(daemon: wire.Peer, request: bytes) -> wire.Peer:
    with contextlib.ExitStack() as unless_offered:
        unless_offered.enter_context(daemon)
        try:
            with contextlib.suppress(ConnectionError):  # its reason may be waiting to be read
                daemon.send(request)
            kind, body = _await_answer(daemon)
            if kind == wire.DECLINE:
                raise _refusal(wire.fields(body))
            if kind == wire.EXIT:  # an operator cancelled it, so it must not run at all
                raise Failure(f"cancelled: {wire.fields(body).get('error')}")
        except socket.timeout:
            raise Cold(
                "daemon_silent", f"the daemon has not answered for {wire.ANSWER_TIMEOUT}s"
            ) from None
        except wire.ProtocolError as error:
            raise Cold("other_build", str(error)) from None
        except (OSError, EOFError) as error:
            raise _Retry(error) from None
        unless_offered.pop_all()
    return daemon


def _await_answer(daemon: wire.Peer) -> tuple[int, bytes]:
    try:
        while True:
            kind, body, _ = daemon.read()
            if kind in (wire.OFFER, wire.DECLINE, wire.EXIT):
                return kind, body
    except (OSError, EOFError, wire.ProtocolError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # the task's `timeout`: a cold module would be importing, and run on
        daemon.try_send(wire.frame(wire.COMMIT) + wire.frame(wire.DETACH))
        raise


def _await_exit(daemon: wire.Peer, committed: Callable[[], None]) -> Result:
    output: dict[int, list[bytes]] = {wire.STDOUT: [], wire.STDERR: []}
    ending: dict[str, Any] = {}
    daemon.socket.settimeout(None)
    try:
        with signals.shared_with(daemon):
            if not daemon.try_send(wire.frame(wire.COMMIT)):  # delivered whole, or not at all
                raise Cold("daemon_leaving", "the daemon went away as it offered a worker")
            committed()
            kind, body, data = daemon.read()
            while kind != wire.EXIT:
                output.get(kind, []).append(data)
                kind, body, data = daemon.read()
            ending = wire.fields(body)
    except (OSError, EOFError, wire.ProtocolError) as error:
        ending["error"] = (
            f"lost the daemon while the module ran ({error}); "
            "the outcome is unknown, and the module was not run again"
        )
    except signals.Interrupted as interrupted:
        ending["signal"] = interrupted.hand_to_ansible()
    except BaseException:  # the task's `timeout`, after which a module runs on
        daemon.try_send(wire.frame(wire.DETACH))
        raise
    stdout, stderr = b"".join(output[wire.STDOUT]), b"".join(output[wire.STDERR])
    if ending.get("error"):
        raise Failure(ending["error"], stdout, stderr)
    return -ending.get("signal", 0) or ending.get("code", 0), stdout, stderr
