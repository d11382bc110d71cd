"""One task's work on its host: what it has put off, and the link that carries it.

Ansible makes a directory, uploads a file and sets its mode before each module. Those chores are
answered at once and travel with the next command. One that fails there is given to the builtin
plugin, which then succeeds or reports the error in its own words.
"""

from __future__ import annotations

import contextlib
import contextvars
import os
from typing import Any, Callable, Iterator

from ansible.errors import AnsibleConnectionFailure

from ..client import helper, settings
from ..client.errors import Cold
from ..command import make_way
from . import link
from .escalation import Output
from .link import Chore, Request
from .standby import Standby

_MAX_ATTEMPTS = 5  # each finds that the link has just closed
_MAX_HELD = 2 * link.MAX_FILE
_REMOTE = "_turbod_remote"  # a connection's attribute

_latest: contextvars.ContextVar[Remote | None] = contextvars.ContextVar("remote", default=None)


class Remote:
    def __init__(self, target: link.Target) -> None:
        self.target = target
        self.directory = ""  # the task's temporary directory, if we made it
        self.payloads: dict[str, bytes] = {}  # by their paths on the host
        self.uploads: dict[str, bytes] = {}  # likewise the last other file, which may be a script
        self.may_retry = False  # as reconnection_retries says
        self.builtin_turns = 0
        self.has_input = False  # of the command at hand
        self.standby: Standby | None = None  # known from the first chore
        self.token = ""  # of the session that stands by for our next request
        self._held: list[Chore] = []
        self._unsure: list[Chore] = []
        self._removable = False
        self._link: link.Link | None = None
        self._refusal: Cold | link.InTheWay | None = None
        self._work = b""
        self._in_turn = False
        # Keeps the host without a link for the rest of the task.
        self._away = contextlib.ExitStack()

    def ready(self) -> dict[str, Any]:
        """Returns what the link knows of the host. Without one, raises Cold or InTheWay."""
        return self._attached().ready

    def has_link(self) -> bool:
        with contextlib.suppress(Cold, link.InTheWay):
            return not settings.is_off() and bool(self.ready())
        return False

    def _attached(self) -> link.Link:
        if self._link is None and self._refusal is None:
            try:
                self._link = link.Link(self.target, self.has_input)
                helper.note("route", host=self.target.name, route="link")
            except Cold as why:
                self._refuse(why)
            except link.InTheWay as why:
                self._refusal = why
        if self._link is None:
            assert self._refusal is not None
            raise self._refusal
        return self._link

    def _refuse(self, why: Cold) -> None:
        self._refusal = why
        helper.note("route", host=self.target.name, route="stock", code=why.code, reason=why.reason)

    def stand_by(self) -> None:
        """Announces that a module is about to run."""
        if self.standby is None or self.token or self._link is None:
            return
        self.token = os.urandom(8).hex()
        request = {
            "standby": {
                "token": self.token,
                "command": self.standby.command(self.ready()["client"]),
            },
            "terminal": self.standby.terminal,
            "term": os.environ.get("TERM", ""),
            "background": True,
        }
        try:
            self._link.commit(request, [])
        except link.Closed:
            self.detach()

    def owns(self, path: str) -> bool:
        """Returns whether path is the task's directory, or right inside it."""
        return bool(self.directory) and self.directory in (
            path.rstrip("/"),
            path.rpartition("/")[0],
        )

    def hold(self, chore: Chore) -> None:
        self._held.append(chore)
        if sum(len(held.content) for held in self._held) > _MAX_HELD:
            self.flush()

    def rewrite(self, path: str, content: bytes) -> list[Chore]:
        """Gives an uploaded file other content. Returns what is left to do if it has been sent."""
        for number, chore in enumerate(self._held):
            if (chore.op, chore.path) == ("write", path):
                self._held[number] = chore._replace(content=content)
                return []
        return [Chore("write", path, 0o600, content)]

    def flush(self) -> None:
        """Leaves the host as the builtin plugin would have by now."""
        self._removable, self.token = False, ""
        try:
            if self._held:
                self.run(lambda _: Request({}), Output())
        except (Cold, link.InTheWay):
            self._redo(0)
        except AnsibleConnectionFailure:
            if not self.may_retry or not self._unsure:
                raise
            self.recover()

    def _redo(self, done: int) -> None:
        chores, self._held = self._held[done:], []
        for chore in chores:
            assert chore.by_builtin is not None
            chore.by_builtin()

    def run(self, make: Callable[[dict[str, Any]], Request], output: Output) -> dict[str, Any]:
        """Returns the result of a request, which depends on the link. Raises Cold only if it never started."""
        attempts = 0
        while attempts < _MAX_ATTEMPTS:
            try:
                result = self._exchange(make(self.ready()), output)
            except link.Closed:
                attempts += 1
                continue
            self._removable = result.get("removable", False)
            self.ready()["home"] = result.get("home", "")
            done = max(0, result.get("done", 0))
            if "error" not in result:
                self._held = []
                return result
            if done >= len(self._held):
                self._held = []
                raise Cold("agent_start", f"the agent could not run the command: {result['error']}")
            self._redo(done)
        self._refuse(Cold("link_lost", "the link closed again and again"))
        return self.ready()  # raises that

    def _exchange(self, request: Request, output: Output) -> dict[str, Any]:
        current, chores = self._attached(), [*self._held, *request.chores]
        fields = {
            **request.fields,
            "chores": [chore.fields() for chore in chores],
            "stdin": {"size": len(request.stdin)},
            "scratch": self.directory,
        }
        self._removable, self.token, self._unsure = False, "", []
        try:
            current.commit(fields, [*(chore.content for chore in chores), request.stdin])
            return current.wait(output)
        except BaseException as error:
            self.detach()
            if not isinstance(error, (link.Closed, Cold)):
                self._unsure, self._held = self._held, []
            if isinstance(error, link.Lost):
                raise AnsibleConnectionFailure(
                    f"Failed to connect to the host via {self.target.carrier}: turbod lost its link:"
                    f" {error}. The outcome is unknown, and the command was not run again."
                ) from None
            raise

    def recover(self) -> None:
        """Has the builtin plugin do again what a lost link may not have done."""
        chores, self._unsure = self._unsure, []
        for chore in chores:
            assert chore.by_builtin is not None
            # A directory that is there already is as good, and one that is not fails the next step.
            with contextlib.suppress(*([AnsibleConnectionFailure] if chore.op == "mkdir" else [])):
                chore.by_builtin()

    def make_way(self, data: bytes) -> None:
        """Says what the builtin plugin's next command is, so that no daemon is in its way."""
        scripts = (text for path, text in self.uploads.items() if os.fsencode(path) in data)
        self._work = b"\n".join([data, *scripts])

    @contextlib.contextmanager
    def builtin_turn(self) -> Iterator[None]:
        """Surrounds each operation of the builtin plugin, whose session the link must not cost."""
        work, self._work = self._work, b""
        self.builtin_turns += 1
        if self._in_turn:  # one operation may call another
            yield
            return
        with contextlib.ExitStack() as turn:
            self._step_aside(work, turn, warm=False)
            self._in_turn = True
            try:
                yield
            finally:
                # It may have changed the task's directory, and its session may have ended the link.
                self._in_turn = self._removable = False

    def foresee(self, payload: bytes, is_async: bool) -> None:
        """Raises InTheWay if a module must run without the link."""
        needs_account = self.target.container and make_way.may_change_account(payload)
        if (needs_account or make_way.may_unmount(payload)) and self.has_link():
            with contextlib.ExitStack() as question:
                self._step_aside(payload, question, warm=True, is_async=is_async)
        if isinstance(self._refusal, link.InTheWay):
            raise self._refusal

    def _step_aside(self, work: bytes, until: contextlib.ExitStack, **how: bool) -> None:
        if link.step_aside(self.target, work, until, **how):
            self._away.push(until.pop_all())
            self.detach()
            self._refusal = link.InTheWay()

    def remove_directory(self) -> bool:
        """Has the task's directory removed without waiting for the host, if that cannot fail."""
        directory, self.directory = self.directory, ""
        if self._held and self._held[0].op == "mkdir":  # it was never made
            self._held = []
            return True
        if not self._removable or self._link is None:
            return False
        self._held = []  # all of them are inside it
        try:
            self._link.hand_over(Chore("remove", directory))
        except Cold:
            self.detach()
            return False
        return True

    def leave(self) -> None:
        """The task has ended."""
        try:
            with self._away:
                self.flush()
        finally:
            self.detach()

    def detach(self) -> None:
        if self._link is not None:
            self._link.close()
            self._link = None


def remote_of(connection: Any) -> Remote | None:
    return vars(connection).get(_REMOTE)


def remote_for(connection: Any, target: link.Target) -> Remote:
    """For each item, a loop may give its connection other options, or drop it without closing it."""
    remote = remote_of(connection)
    if remote is None or remote.target.fields() != target.fields():
        leave(connection)
        earlier = _latest.get()
        if earlier is not None and not earlier.directory:
            earlier.detach()  # it attaches again if it is still in use
        remote = vars(connection)[_REMOTE] = Remote(target)
        _latest.set(remote)
    return remote


def leave(connection: Any) -> None:
    remote = vars(connection).pop(_REMOTE, None)
    if remote is not None:
        remote.leave()


def expect_module(connection: Any) -> None:
    remote = remote_of(connection)
    if remote is not None:
        remote.stand_by()


def in_turn(remote: Remote | None, operation: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps an operation of the builtin plugin."""

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with remote.builtin_turn() if remote else contextlib.nullcontext():
            return operation(*args, **kwargs)

    return wrapper
