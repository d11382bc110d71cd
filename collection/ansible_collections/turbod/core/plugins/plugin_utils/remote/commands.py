"""Module calls and Ansible's own shell commands, over the link."""

from __future__ import annotations

import abc
import contextlib
import functools
import os
import stat
from typing import Any, Callable

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display

from ..client import helper, settings
from ..client.errors import Cold
from ..command import ansiballz, briefing, executor, make_way, stub
from ..command.chores import Chore
from ..command.classify import ModuleCall, OddCall, Work, classify
from ..command.shell_line import Result, ShellLine
from . import link
from .escalation import Output
from .host import Remote
from .standby import Standby, shortcut

display = Display()


class RemoteCommand(abc.ABC):
    """One command for a remote host. Its module runs there as stock's would, through the login
    shell and become, until turbo-client takes over from Python. Each carrier has a subclass."""

    def __init__(
        self,
        connection: Any,
        builtin: Callable[..., Result],
        remote: Remote,
        text: Any,
        stdin: Any,
        sudoable: bool,
    ) -> None:
        self.connection, self.remote = connection, remote
        self._text, self.stdin, self.sudoable = text, stdin, sudoable
        self._by_builtin = functools.partial(
            builtin, connection, text, in_data=stdin, sudoable=sudoable
        )
        self._marker = (getattr(connection.become, "success", "") or "") if sudoable else ""
        self._work: Work = None
        remote.has_input = bool(stdin)

    @abc.abstractmethod
    def _expected_terminal(self) -> bool | None:
        """Returns whether the task's module will have a terminal, or None if it is too soon to tell."""

    @abc.abstractmethod
    def _has_terminal(self) -> bool: ...

    @abc.abstractmethod
    def _listen(self, marker: str) -> tuple[dict[str, Any], Output]:
        """Returns the request's fields for become, whose mark of success may be empty, and what takes its output."""

    @abc.abstractmethod
    def _result(self, ended: dict[str, Any], output: Output) -> Result:
        """ended is a wire.Result."""

    def execute(self) -> Result:
        try:
            payload = self._payload()
            if payload:
                self.remote.foresee(payload, is_async="/async_wrapper.py " in self._text)
            return self._execute()
        except link.InTheWay as why:
            if self.sudoable:
                helper.note("cold", code=why.code, reason=why.reason)
            self.remote.flush()
            return self._by_builtin()

    def _payload(self) -> bytes:
        if not self.sudoable or not isinstance(self._text, str):
            return b""
        if isinstance(self.stdin, bytes) and ansiballz.is_payload(self.stdin):
            return self.stdin
        uploaded = self.remote.payloads.items()
        return next((payload for path, payload in uploaded if path in self._text), b"")

    def _execute(self) -> Result:
        text, stdin = self._text, self.stdin
        if isinstance(stdin, str):
            return self.run_stock()
        work = classify(text, stdin, self.sudoable, self._marker, self.remote.payloads.get)
        if work is None and not self.sudoable and isinstance(text, str) and ShellLine.parse(text):
            work = Chore("other", ())  # such as setfacl
        self._work = work
        return executor.execute(work, self)

    def run_stock(self) -> Result:
        self.remote.flush()
        self.remote.make_way(make_way.subject(self._work, self._text, self.sudoable, self._marker))
        return self._by_builtin()

    def run_chore(self, chore: Chore) -> Result | None:
        if not self.remote.has_link():
            return None
        output = self._without_waiting(chore)
        if output is not None:
            if chore.kind in ("home", "mkdir"):
                self._stand_by()
            self._announce(self._text)
            return 0, output.encode(), b""
        with contextlib.suppress(Cold):
            return self._run(lambda _: link.Request({"command": self._text}))
        return None

    def _stand_by(self) -> None:
        connection, line = self.connection, ShellLine.parse(self._text)
        terminal = self._expected_terminal()
        if connection.become:
            self.remote.standby = None
        elif self.remote.standby is None and line and terminal is not None:
            self.remote.standby = Standby(line._replace(script=""), terminal)
        self.remote.stand_by()

    def _without_waiting(self, chore: Chore) -> str | None:
        """Returns the chore's output, if that needs no shell."""
        remote = self.remote
        ready = remote.ready()
        if chore.kind == "home" and chore.parts[0] in ("", ready["user"]) and ready["home"]:
            return f"{ready['home']}\n"
        if chore.kind == "mkdir":
            parent, path, name = chore.parts
            if os.path.dirname(path) == parent.rstrip("/") and self._make_directory(path):
                return f"{name}={path}\n"
        if chore.kind == "chmod" and all(map(remote.owns, chore.parts[1].split())):
            bits = stat.S_IXUSR if chore.parts[0] == "x" else stat.S_IRWXU
            for path in chore.parts[1].split():
                remote.hold(link.Chore("permit", path, bits, by_builtin=self._permit_by_builtin))
            return ""
        if chore.kind == "remove" and chore.parts[0].rstrip("/") == remote.directory:
            return "" if remote.remove_directory() else None
        return None

    def _make_directory(self, path: str) -> bool:
        """The first in each parent is made at once, so that Ansible itself explains a failure."""
        remote = self.remote
        if remote.directory:
            remote.flush()
        mkdir = link.Chore("mkdir", path, by_builtin=self._make_directory_by_builtin)
        if os.path.dirname(path) in (remote.ready()["parents"] or ()):
            remote.hold(mkdir)
        else:
            try:
                remote.run(lambda _: link.Request({}, chores=[mkdir]), Output())
            except Cold:
                return False
            remote.ready()["parents"] = [os.path.dirname(path)]
        remote.directory = path
        return True

    def _make_directory_by_builtin(self) -> None:
        status, _, stderr = self._by_builtin()
        if status:
            why = stderr.decode(errors="replace")
            raise AnsibleConnectionFailure(f"Failed to create temporary directory. {why}".strip())

    def _permit_by_builtin(self) -> None:
        status, _, stderr = self._by_builtin()
        if status:
            why = stderr.decode(errors="replace")
            raise AnsibleError(
                f"Failed to set permissions on remote files (rc: {status}, err: {why})"
            )

    def run_warm(self, call: ModuleCall, chosen: settings.Settings) -> Result:
        remote = self.remote
        standby = Standby(call.line._replace(script=""), self._has_terminal())

        def request(ready: dict[str, Any]) -> link.Request:
            told = briefing.of(call, ready["run"], briefing.forwarded_settings())
            fields: dict[str, Any] = {"command": self._text}
            if ready["link"]:
                told["TURBO_RUN_LINK"] = ready["link"]
            shorter = shortcut(call, told, ready["client"])
            # In a container, root cannot reach the client of another user's agent by its path.
            if shorter and (not ready["link"] or ready["user"] == "root"):
                fields["shortcut"], told["TURBO_RUN_SUDO"] = shorter, "yes"
            script = stub.wrap(call.payload, ready["client"], told, chosen.strict)
            handover = standby.handover(call, told, self._text)
            if handover:
                token = remote.token if remote.standby == standby else ""
                command = standby.command(ready["client"])
                fields["standby"] = {"token": token, "command": command, **handover}
            if call.path:
                return link.Request(fields, chores=remote.rewrite(call.path, script))
            return link.Request(fields, script)

        return self._run(request)

    def log_cold(self, call: ModuleCall | OddCall, why: Cold) -> None:
        self._announce(f"without the link, because {why.reason}")

    def _run(self, command: Callable[[dict[str, Any]], link.Request]) -> Result:
        how, output = self._listen(self._marker if self._marker in self._text else "")
        how.update(terminal=self._has_terminal(), term=os.environ.get("TERM", ""))

        def request(ready: dict[str, Any]) -> link.Request:
            given = command(ready)
            return link.Request(
                {**given.fields, **how}, given.stdin or self.stdin or b"", given.chores
            )

        self._announce(self._text)
        return self._result(self.remote.run(request, output), output)

    def _announce(self, text: str) -> None:
        target = self.remote.target
        display.vvv(f"{target.carrier.upper()}: EXEC (turbod) {text}", host=target.address)
