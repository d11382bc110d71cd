"""A task's use of the link to its host, which the helper owns. See package link/wire."""

from __future__ import annotations

import contextlib
import os
from typing import Any, Callable, NamedTuple, Protocol

from ansible.errors import AnsibleError
from ansible.utils.path import unfrackpath

from ..client import helper, wire
from ..client.errors import Cold
from . import hang_up

ATTACH, READY, _, REQUEST, INPUT, HANG_UP, LEAVE, _, _, RESULT, _, _, ASIDE, RESET = range(64, 78)
MAX_FILE = 8 << 20
# The helper speaks every second, however slow the host is. This much silence means that it is stuck.
_HELPER_TIMEOUT = 30


class Closed(Exception):
    """Nothing was done, and a new link may work."""


class Lost(Exception):
    """The request was sent, and its outcome is unknown."""


class InTheWay(Exception):
    """Nothing was done, and the host must be left to the builtin plugin. That is no failure."""

    code = "made_way"
    reason = "a task unmounts a file system that turbod would keep busy"


class Reader(Protocol):
    """Takes a request's output as it comes."""

    def take(self, stream: int, data: bytes) -> bytes | None:
        """stream is 0 for stdout and 1 for stderr. Returns anything to type in reply."""

    def tick(self) -> None:
        """Is called every second."""


class Target(NamedTuple):
    """A host, and the builtin plugin's way to it."""

    key: bytes  # stands for all the connection options
    name: str  # in the inventory
    ssh_command: Callable[[], list[bytes]]
    control_dir: str
    # Runs a command that does nothing. Passwords, host keys, retries and their errors are then the
    # builtin plugin's, which words a failure differently for a command that has input.
    connect: Callable[[bool], None]


class Link:
    """Raises Cold if the host can have no link, and InTheWay if it must not."""

    def __init__(self, target: Target, has_input: bool) -> None:
        try:
            self._peer = wire.Peer(helper.connect())
        except OSError:
            raise _no_helper() from None
        try:
            self.ready = self._attach(target, has_input)  # see wire.Ready
        except BaseException:
            self.close()
            raise

    def _attach(self, target: Target, has_input: bool) -> dict[str, Any]:
        want: dict[str, Any] = {"key": target.key, "host": target.name}
        while True:
            kind, answer = _ask(self._peer, wire.frame(ATTACH, wire.pack(want)))
            if kind == READY:
                return answer
            code = answer.get("code", "other")
            if code == "need_command" and "ssh" not in want:
                env = list(map(b"=".join, os.environb.items()))
                want["ssh"] = {"argv": target.ssh_command(), "env": env, "cwd": os.getcwd()}
                want["ssh"]["control_dir"] = unfrackpath(target.control_dir)
            elif code == "need_connection" and "connected" not in want:
                target.connect(has_input)
                want["connected"] = True
            elif code == InTheWay.code:
                raise InTheWay
            else:
                raise Cold(code, answer.get("reason", ""))

    def send(self, request: dict[str, Any], contents: list[bytes]) -> None:
        """Commits a request, unless it raises Closed or Cold."""
        head = wire.frame(REQUEST, wire.pack(request), sum(map(len, contents)))
        try:
            self._peer.send(b"".join([head, *contents]))
        except OSError:  # the helper does nothing with part of a frame
            raise Closed from None

    def wait(self, reader: Reader) -> dict[str, Any]:
        """Returns the request's result. After any exception, this object is of no more use."""
        try:
            with hang_up.on_signal(lambda: self._peer.try_send(wire.frame(HANG_UP))):
                return self._wait(reader)
        except (OSError, EOFError, wire.ProtocolError):
            self._peer.try_send(wire.frame(HANG_UP))
            raise Lost("turbod's helper process has ended or stopped") from None
        except BaseException as error:
            # After a timeout, ssh and its command would run on.
            self._peer.try_send(wire.frame(LEAVE if _is_timeout(error) else HANG_UP))
            raise

    def _wait(self, reader: Reader) -> dict[str, Any]:
        while True:
            kind, body, data = self._peer.read()
            if kind in (wire.STDOUT, wire.STDERR):
                reply = reader.take(kind - wire.STDOUT, data)
                if reply:
                    self._peer.send(wire.frame(INPUT, b"", len(reply)) + reply)
            elif kind == wire.WAIT:
                reader.tick()
            elif kind == RESULT:
                return wire.fields(body)
            elif kind == wire.DECLINE:
                raise Closed
            else:
                raise Lost(wire.fields(body).get("error", ""))

    def close(self) -> None:
        with contextlib.suppress(OSError), self._peer:
            pass


def step_aside(
    target: Target, work: bytes, until: contextlib.ExitStack, warm: bool, is_async: bool = False
) -> bool:
    """Clears the way for work; see wire.Aside. Returns whether the host must be without a link."""
    want = {"key": target.key, "host": target.name, "warm": warm, "async": is_async}
    with contextlib.suppress(OSError, Cold):  # without the helper, no link is left
        peer = until.enter_context(wire.Peer(helper.connect()))
        _, answer = _ask(peer, wire.frame(ASIDE, wire.pack(want), len(work)) + work)
        return bool(answer.get("in_the_way"))
    return False


def end_stopped_logins() -> None:
    """Returns when nothing of turbod's is left of the logins whose masters have been stopped."""
    with contextlib.suppress(OSError, Cold), wire.Peer(helper.connect()) as peer:
        _ask(peer, wire.frame(RESET))


def _ask(peer: wire.Peer, question: bytes) -> tuple[int, dict[str, Any]]:
    try:
        peer.socket.settimeout(wire.ANSWER_TIMEOUT)
        peer.send(question)
        kind = wire.WAIT
        while kind == wire.WAIT:
            kind, body, _ = peer.read()
        peer.socket.settimeout(_HELPER_TIMEOUT)
        return kind, wire.fields(body)
    except (OSError, EOFError, wire.ProtocolError):
        raise _no_helper() from None


def _is_timeout(error: BaseException) -> bool:
    """Each release has its own exception for a task's `timeout`."""
    return not isinstance(error, (KeyboardInterrupt, SystemExit, AnsibleError, Closed, Lost))


def _no_helper() -> Cold:
    return Cold("helper_lost", "turbod's helper process, which holds the links, does not answer")
