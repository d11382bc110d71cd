"""The transport for `--ssh`: module calls and Ansible's own shell commands, over the link."""

from __future__ import annotations

import contextlib
import functools
import os
import stat
from typing import Any, Callable

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display

from ..client import settings
from ..client.errors import Cold
from ..command import briefing, executor, make_way, stub
from ..command.chores import Chore
from ..command.classify import ModuleCall, OddCall, Work, classify
from ..command.shell_line import Result, ShellLine
from ..core import ssh as core_ssh
from . import link
from .escalation import Escalation, Output
from .host import Remote
from .standby import Standby, shortcut

display = Display()

_SSH_FAILED = 255


class RemoteCommand:
    """One command for a remote host. Its module runs there as stock's would, through the login
    shell and become, until turbo-client takes over from Python."""

    def __init__(
        self,
        connection: Any,
        builtin: Callable[..., Result],
        remote: Remote,
        text: Any,
        stdin: Any,
        sudoable: bool,
    ) -> None:
        self._connection, self._remote = connection, remote
        self._text, self._stdin, self._sudoable = text, stdin, sudoable
        self._by_builtin = functools.partial(
            builtin, connection, text, in_data=stdin, sudoable=sudoable
        )
        self._marker = (getattr(connection.become, "success", "") or "") if sudoable else ""
        self._work: Work = None
        remote.has_input = bool(stdin)

    def execute(self) -> Result:
        text, stdin = self._text, self._stdin
        if isinstance(stdin, str):
            return self.run_stock()
        work = classify(text, stdin, self._sudoable, self._marker, self._remote.payloads.get)
        if work is None and not self._sudoable and isinstance(text, str) and ShellLine.parse(text):
            work = Chore("other", ())  # such as setfacl
        self._work = work
        return executor.execute(work, self)

    def run_stock(self) -> Result:
        self._remote.flush()
        self._remote.make_way(
            make_way.subject(self._work, self._text, self._sudoable, self._marker)
        )
        return self._by_builtin()

    def run_chore(self, chore: Chore) -> Result | None:
        if not self._remote.has_link():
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
        connection, line = self._connection, ShellLine.parse(self._text)
        if self._remote.standby is None and line and not connection.get_option("pipelining"):
            terminal = bool(connection.get_option("use_tty"))
            self._remote.standby = Standby(
                line._replace(script=""), bool(connection.become), terminal
            )
        self._remote.stand_by()

    def _without_waiting(self, chore: Chore) -> str | None:
        """Returns the chore's output, if that needs no shell."""
        remote = self._remote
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
        remote = self._remote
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
        remote = self._remote
        standby = Standby(call.line._replace(script=""), call.become, self._has_terminal())

        def request(ready: dict[str, Any]) -> link.Request:
            told = briefing.of(call, ready["run"], briefing.forwarded_settings())
            fields: dict[str, Any] = {"command": self._text}
            shorter = shortcut(call, told, ready["client"])
            if shorter:
                fields["shortcut"], told["TURBO_RUN_SUDO"] = shorter, "yes"
            script = stub.wrap(call.payload, ready["client"], told, chosen.strict)
            handover = standby.handover(call, told, self._text)
            if handover:
                token = remote.token if remote.standby == standby else ""
                command = "" if call.become else standby.command(ready["client"])
                fields["standby"] = {"token": token, "command": command, **handover}
            if call.path:
                return link.Request(fields, chores=remote.rewrite(call.path, script))
            return link.Request(fields, script)

        return self._run(request)

    def log_cold(self, call: ModuleCall | OddCall, why: Cold) -> None:
        self._announce(f"without the link, because {why.reason}")

    def _has_terminal(self) -> bool:
        return bool(self._sudoable and not self._stdin and self._connection.get_option("use_tty"))

    def _run(self, command: Callable[[dict[str, Any]], link.Request]) -> Result:
        connection, terminal = self._connection, self._has_terminal()
        marker = self._marker if self._marker in self._text else ""
        how = {"terminal": terminal, "term": os.environ.get("TERM", ""), "after": marker}

        def request(ready: dict[str, Any]) -> link.Request:
            given = command(ready)
            return link.Request(
                {**given.fields, **how}, given.stdin or self._stdin or b"", given.chores
            )

        self._announce(self._text)
        output = Escalation(connection) if marker else Output()
        status = self._remote.run(request, output).get("status", 0)
        closing = self._remote.ready()["closing"].encode() if terminal else b""
        result = status, output.text(0), output.text(1) + closing
        if status == _SSH_FAILED:
            core_ssh.judge_failure(connection, result, had_input=bool(self._stdin))
        return result

    def _announce(self, text: str) -> None:
        display.vvv(f"SSH: EXEC (turbod) {text}", host=core_ssh.host_of(self._connection))
