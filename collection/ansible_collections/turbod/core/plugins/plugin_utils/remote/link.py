"""A task's use of the link to its host, which the helper owns. See package link/wire."""

from __future__ import annotations

import contextlib
import socket
from typing import Any, Callable, NamedTuple, Sequence

from ansible.errors import AnsibleError

from .. import turns
from ..client import helper, wire
from ..client.errors import Cold
from . import hang_up
from .escalation import Output

ATTACH, READY, _, REQUEST, INPUT, HANG_UP, LEAVE, _, _, RESULT, _, _, ASIDE, RESET = range(64, 78)
VACATE = 79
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
    reason = "a task needs a file system or an account that turbod would keep busy"


class Chore(NamedTuple):
    """A file operation for the agent; see wire.Chore."""

    op: str
    path: str
    mode: int = 0
    content: bytes = b""
    by_builtin: Callable[[], object] | None = None
    modified: int = 0

    def fields(self) -> dict[str, Any]:
        file = {
            "mode": self.mode,
            "modified": self.modified,
            "content": {"size": len(self.content)},
        }
        return {"op": self.op, "path": self.path, **file}


class Request(NamedTuple):
    """See wire.Request."""

    fields: dict[str, Any]
    stdin: bytes = b""
    chores: Sequence[Chore] = ()  # its own, which the builtin plugin is not asked to repeat


class Target(NamedTuple):
    """A host, and the builtin plugin's way to it."""

    key: bytes  # stands for all the connection options
    name: str  # in the inventory
    address: str  # for -vvv
    carrier: str  # ssh, or a container's tool
    command: Callable[[], dict[str, Any]]  # returns wire.Attach's SSH or Exec, under its name
    # Runs a command that does nothing. Passwords, host keys, retries and their errors are then the
    # builtin plugin's, which words a failure differently for a command that has input.
    connect: Callable[[bool], None] | None = None
    container: str = ""

    def fields(self) -> dict[str, Any]:
        return {"key": self.key, "host": self.name, "container": self.container}


class _Peer:
    """A connection to the helper. Making one, like asking, raises Cold if the helper is lost."""

    def __init__(self) -> None:
        turns.act()
        try:
            self._socket = helper.connect()
        except OSError:
            raise _no_helper() from None
        self.stream = self._socket.makefile("rb")
        turns.close_at_end(self)

    def send(self, frames: bytes) -> None:
        turns.check()
        helper.send(self._socket, frames)

    def tell(self, kind: int) -> None:
        with contextlib.suppress(OSError):
            helper.send(self._socket, wire.frame(kind))

    def _abandon(self, _: int) -> None:
        """For a task with no fork, whose death would have done this."""
        self.tell(HANG_UP)
        self._socket.shutdown(socket.SHUT_WR)

    def ask(self, question: bytes) -> tuple[int, dict[str, Any]]:
        try:
            self._socket.settimeout(wire.ANSWER_TIMEOUT)
            self.send(question)
            kind = wire.WAIT
            with turns.parked(lambda _: self._socket.shutdown(socket.SHUT_WR)):
                while kind == wire.WAIT:
                    kind, body, _ = wire.read(self.stream)
            self._socket.settimeout(_HELPER_TIMEOUT)
            return kind, wire.fields(body)
        except (OSError, EOFError, wire.ProtocolError):
            raise _no_helper() from None

    def close(self) -> None:
        """May be called again."""
        with contextlib.suppress(OSError), self._socket, contextlib.closing(self.stream):
            self._socket.shutdown(socket.SHUT_RDWR)  # another process may have inherited it


class Link(_Peer):
    """Raises Cold if the host can have no link, and InTheWay if it must not."""

    def __init__(self, target: Target, has_input: bool) -> None:
        super().__init__()
        try:
            self.ready = self._attach(target, has_input)  # see wire.Ready
        except BaseException:
            self.close()
            raise

    def _attach(self, target: Target, has_input: bool) -> dict[str, Any]:
        want, has_command = target.fields(), False
        while True:
            kind, answer = self.ask(wire.frame(ATTACH, wire.pack(want)))
            if kind == READY:
                return answer
            code = answer.get("code", "other")
            if code == "need_command" and not has_command:
                turns.need_fork(turns.OWN_CONNECTION)
                want, has_command = {**want, **target.command()}, True
            elif code == "need_connection" and target.connect and "connected" not in want:
                target.connect(has_input)
                want["connected"] = True
            elif code == InTheWay.code:
                raise InTheWay
            else:
                raise Cold(code, answer.get("reason", ""))

    def commit(self, request: dict[str, Any], contents: list[bytes]) -> None:
        """Nothing is done if it raises Closed or Cold."""
        head = wire.frame(REQUEST, wire.pack(request), sum(map(len, contents)))
        try:
            self.send(b"".join([head, *contents]))
        except OSError:  # the helper does nothing with part of a frame
            raise Closed from None

    def hand_over(self, chore: Chore) -> None:
        """Returns once no later task can overtake the chore, which may not be done yet."""
        self.ask(wire.frame(REQUEST, wire.pack({"chores": [chore.fields()], "background": True})))

    def wait(self, output: Output) -> dict[str, Any]:
        """Returns the request's result. After any exception, this object is of no more use."""
        try:
            with hang_up.on_signal(lambda: self.tell(HANG_UP)), turns.parked(self._abandon):
                return self._wait(output)
        except (OSError, EOFError, wire.ProtocolError):
            self.tell(HANG_UP)
            raise Lost("turbod's helper process has ended or stopped") from None
        except BaseException as error:
            # After a timeout, ssh and its command would run on.
            self.tell(LEAVE if _is_timeout(error) else HANG_UP)
            raise

    def _wait(self, output: Output) -> dict[str, Any]:
        while True:
            kind, body, data = wire.read(self.stream)
            if kind in (wire.STDOUT, wire.STDERR):
                reply = output.take(kind - wire.STDOUT, data)
                if reply is not None:
                    self.send(wire.frame(INPUT, b"", len(reply)) + reply)
            elif kind == wire.WAIT:
                output.tick()
            elif kind == RESULT:
                return wire.fields(body)
            elif kind == wire.DECLINE:
                raise Closed
            else:
                raise Lost(wire.fields(body).get("error", ""))


def step_aside(
    target: Target, work: bytes, until: contextlib.ExitStack, warm: bool, is_async: bool = False
) -> bool:
    """Clears the way for work; see wire.Aside. Returns whether the host must be without a link."""
    want = {**target.fields(), "warm": warm, "async": is_async}
    with contextlib.suppress(Cold):  # without the helper, no link is left
        peer = until.enter_context(contextlib.closing(_Peer()))
        _, answer = peer.ask(wire.frame(ASIDE, wire.pack(want), len(work)) + work)
        return bool(answer.get("in_the_way"))
    return False


def end_stopped_logins() -> None:
    """Returns when nothing of turbod's is left of the logins whose masters have been stopped."""
    with contextlib.suppress(Cold), contextlib.closing(_Peer()) as peer:
        peer.ask(wire.frame(RESET))


def vacate_containers() -> None:
    """Returns when no container has anything of turbod's in it, unless a command runs there."""
    with contextlib.suppress(Cold), contextlib.closing(_Peer()) as peer:
        peer.ask(wire.frame(VACATE))


def _is_timeout(error: BaseException) -> bool:
    """Each release has its own exception for a task's `timeout`."""
    return not isinstance(error, (KeyboardInterrupt, SystemExit, AnsibleError, Closed, Lost))


def _no_helper() -> Cold:
    return Cold("helper_lost", "turbod's helper process, which holds the links, does not answer")
