"""One task's work on its host: what it has put off, and the link that carries it.

Ansible makes a directory, uploads a file and sets its mode before each module. Those chores are
answered at once and travel with the next command. One that fails there is given to the builtin
plugin, which then succeeds or reports the error in its own words.
"""

from __future__ import annotations

import contextlib
import os
from typing import Any, Callable, NamedTuple, Sequence

from ansible.errors import AnsibleConnectionFailure

from . import helper, link, settings
from .errors import Cold
from .escalation import Output
from .standby import Standby

_MAX_ATTEMPTS = 3  # each finds that the link has just closed
_MAX_HELD = 2 * link.MAX_FILE


class Errand(NamedTuple):
    """A chore for the agent; see wire.Chore."""

    op: str
    path: str
    mode: int = 0
    content: bytes = b""
    by_builtin: Callable[[], object] | None = None

    def fields(self) -> dict[str, Any]:
        content = {"size": len(self.content)}
        return {"op": self.op, "path": self.path, "mode": self.mode, "content": content}


class Job(NamedTuple):
    """What follows the errands in one request."""

    fields: dict[str, Any]  # see wire.Request
    stdin: bytes = b""
    errands: Sequence[Errand] = ()  # its own, which the builtin plugin is not asked to repeat


class Remote:
    def __init__(self, target: link.Target) -> None:
        self.target = target
        self.directory = ""  # the task's temporary directory, if we made it
        self.payloads: dict[str, bytes] = {}  # by their paths on the host
        self.has_input = False  # of the command at hand
        self.standby: Standby | None = None  # known from the first chore
        self.token = ""  # of the session that stands by for our next request
        self._held: list[Errand] = []
        self._removable = False
        self._link: link.Link | None = None
        self._refusal: Cold | None = None

    def ready(self) -> dict[str, Any]:
        """Returns what the link knows of the host. Raises Cold if there is no link."""
        return self._attached().ready

    def has_link(self) -> bool:
        with contextlib.suppress(Cold):
            return not settings.is_off() and bool(self.ready())
        return False

    def _attached(self) -> link.Link:
        if self._link is None and self._refusal is None:
            try:
                self._link = link.Link(self.target, self.has_input)
                helper.note("route", host=self.target.name, route="link")
            except Cold as why:
                self._refuse(why)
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
            "background": True,
            "standby": {
                "token": self.token,
                "command": self.standby.command(self.ready()["client"]),
            },
            "terminal": self.standby.terminal,
            "term": os.environ.get("TERM", ""),
        }
        try:
            self._link.send(request, [])
        except link.Closed:
            self.detach()

    def owns(self, path: str) -> bool:
        """Returns whether path is the task's directory, or right inside it."""
        return bool(self.directory) and self.directory in (
            path.rstrip("/"),
            path.rpartition("/")[0],
        )

    def hold(self, errand: Errand) -> None:
        self._held.append(errand)
        if sum(len(held.content) for held in self._held) > _MAX_HELD:
            self.flush()

    def add_to_held(self, path: str, more: Callable[[], bytes]) -> None:
        """Lengthens a file, unless it has been sent. The builtin plugin would send it as it was."""
        for number, errand in enumerate(self._held):
            if (errand.op, errand.path) == ("write", path):
                self._held[number] = errand._replace(content=errand.content + more())

    def flush(self) -> None:
        """Leaves the host as the builtin plugin would have by now."""
        self._removable, self.token = False, ""
        try:
            if self._held:
                self.run(lambda _: Job({}), Output())
        except Cold:
            self._redo(0)

    def _redo(self, done: int) -> None:
        errands, self._held = self._held[done:], []
        for errand in errands:
            assert errand.by_builtin is not None
            errand.by_builtin()

    def run(self, make: Callable[[dict[str, Any]], Job], output: Output) -> dict[str, Any]:
        """Returns the result of a job, which depends on the link. Raises Cold only if it never started."""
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

    def _exchange(self, job: Job, output: Output) -> dict[str, Any]:
        current, errands = self._attached(), [*self._held, *job.errands]
        request = {
            **job.fields,
            "chores": [errand.fields() for errand in errands],
            "stdin": {"size": len(job.stdin)},
            "scratch": self.directory,
        }
        self._removable, self.token = False, ""
        try:
            current.send(request, [*(errand.content for errand in errands), job.stdin])
            return current.wait(output)
        except BaseException as error:
            self.detach()
            if not isinstance(error, (link.Closed, Cold)):
                self._held = []
            if isinstance(error, link.Lost):
                raise AnsibleConnectionFailure(
                    f"Failed to connect to the host via ssh: turbod lost its link: {error}."
                    " The outcome is unknown, and the command was not run again."
                ) from None
            raise

    def make_way(self, data: bytes) -> None:
        """Has the agent stop the daemons of the accounts that data names. It opens no link."""

        def refuse() -> list[bytes]:
            raise Cold("other", "the host has no link")

        if data and self._refusal is None:
            with contextlib.suppress(Cold, link.Closed, link.Lost):
                open_link = link.Link(self.target._replace(ssh_command=refuse), False)
                with contextlib.closing(open_link):
                    open_link.send({"make_way": data}, [])
                    open_link.wait(Output())

    def remove_directory(self) -> bool:
        """Has the task's directory removed without waiting, if that cannot fail."""
        directory, self.directory = self.directory, ""
        if self._held and self._held[0].op == "mkdir":  # it was never made
            self._held = []
            return True
        if not self._removable or self._link is None:
            return False
        self._held = []  # all of them are inside it
        try:
            self._link.send(
                {"chores": [Errand("remove", directory).fields()], "background": True}, []
            )
        except link.Closed:
            self.detach()
            return False
        return True

    def detach(self) -> None:
        if self._link is not None:
            self._link.close()
            self._link = None
