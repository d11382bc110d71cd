"""The local transport, and its place in Ansible's builtin `local` connection."""

from __future__ import annotations

import contextlib
import functools
import os
import shlex
import shutil
import subprocess
from typing import Any, Callable

from ansible.utils.display import Display

from .. import speedups, turns
from ..client import helper, run, settings
from ..client.errors import Cold
from ..command import ansiballz, briefing, chores, environment, executor, make_way, stub
from ..command.classify import ModuleCall, OddCall, classify
from ..command.shell_line import Result
from ..core import connections
from ..speedups.unit import LocalCall
from . import direct

display = Display()

_wrapped: list[type] = []
_subclasses: list[type] = []


def wrap(builtin: Any) -> None:
    """Serves the builtin class itself. Another plugin that subclasses it stays as it was."""
    if not helper.passes(connections.LOCAL, builtin):
        return
    stock = builtin.exec_command

    @functools.wraps(stock)
    def exec_command(self: Any, cmd: Any, in_data: Any = None, sudoable: bool = True) -> Result:
        if type(self) is not builtin:
            return stock(self, cmd, in_data=in_data, sudoable=sudoable)
        return _Local(self, stock, cmd, in_data, sudoable).execute()

    builtin.exec_command = exec_command
    _wrapped.append(builtin)


def subclass(builtin: Any, module_name: str) -> type:
    """Returns the class of turbod.core.local, which is warm with or without the hook."""
    if not helper.passes(connections.LOCAL, builtin):
        return builtin

    class Connection(builtin):
        def exec_command(self, cmd: Any, in_data: Any = None, sudoable: bool = True) -> Result:
            return _Local(self, builtin.exec_command, cmd, in_data, sudoable).execute()

    Connection.__module__, Connection.__qualname__ = module_name, "Connection"
    _subclasses.append(Connection)
    return Connection


def serves(connection: object) -> bool:
    return type(connection) in _wrapped or isinstance(connection, tuple(_subclasses))


class _Local:
    """One command for this machine. A call starts the client, or a stub if it needs a shell."""

    def __init__(
        self, connection: Any, stock: Callable[..., Result], text: Any, stdin: Any, sudoable: bool
    ) -> None:
        self._connection, self._text, self._sudoable = connection, text, sudoable
        self._stdin = stdin
        self._in_shell = functools.partial(stock, connection, text, sudoable=sudoable)
        self._marker = getattr(connection.become, "success", "") or ""
        self._work = classify(text, stdin, sudoable, self._marker, ansiballz.read)

    def execute(self) -> Result:
        return executor.execute(self._work, self)

    def run_stock(self) -> Result:
        turns.need_fork(turns.OWN_CONNECTION)
        make_way.locally(make_way.subject(self._work, self._text, self._sudoable, self._marker))
        return self._in_shell(in_data=self._stdin)

    def run_chore(self, chore: chores.Chore) -> Result | None:
        turns.act()
        output = chores.perform(chore)
        if output is None:
            return None
        self._announce("in process")
        return 0, os.fsencode(output), b""

    def run_warm(self, call: ModuleCall, chosen: settings.Settings) -> Result:
        if run.PORTABLE:
            raise Cold("no_daemon", "daemons need Linux, so modules on this machine run cold")
        if not run.CLIENT:
            display.warning("turbo-client is not on PATH or in TURBO_CLIENT, so tasks run cold")
            raise Cold("not_installed", "turbo-client was not found")
        told = briefing.of(call, helper.run_name(), _settings_for_become(call))
        python = None if call.become or call.is_async else self._interpreter(call)
        env = environment.of(call, self._cwd) if python else None
        if python is None or env is None:
            return self._run_in_shell(
                call, stub.wrap(call.payload, run.CLIENT, told, chosen.strict)
            )

        told.update(speedups.call_starts(LocalCall(python, call.variables, self._cwd)))
        told.update(TURBO_RUN_PYTHON=python)
        if environment.unblocks_signals(call.line):
            told.update(TURBO_RUN_UNBLOCK="yes")
        env.update((os.fsencode(name), os.fsencode(value)) for name, value in told.items())
        self._announce("turbod")
        status, stdout, stderr = direct.call(call.argv[1:], env, self._cwd, self._stdin)
        if status < 0:  # shells report a death by signal in their own ways, so stage one for them
            victim = shlex.quote(f"ulimit -c 0; kill -{-status} $$")
            staged = environment.run_in_shell(call.line.running(f"/bin/sh -c {victim}"))
            status, stderr = staged.returncode, stderr + staged.stderr
        return status, stdout, stderr

    def log_cold(self, call: ModuleCall | OddCall, why: Cold) -> None:
        if run.PORTABLE:
            return
        argv = [
            run.CLIENT,
            "--turbod-log-cold",
            *ansiballz.names_of(call.payload),
            why.code,
            why.reason,
        ]
        env = {"TURBO_RUNTIME_DIR": settings.lookup("TURBO_RUNTIME_DIR", call.variables)}
        with contextlib.suppress(OSError, ValueError):  # the summary has it all the same
            subprocess.run(argv, env=env, cwd=self._cwd, input=b"", capture_output=True)

    @property
    def _cwd(self) -> str:
        return os.fsdecode(self._connection.cwd or os.getcwd())

    def _interpreter(self, call: ModuleCall) -> str | None:
        """Returns None if there is none, or if it is a client, which knows how to find the real one."""
        python = call.argv[0]
        if "/" not in python:
            python = shutil.which(python, path=settings.lookup("PATH", call.variables)) or ""
        python = os.path.join(self._cwd, python)
        is_real = (
            os.path.isfile(python) and os.access(python, os.X_OK) and not run.is_client(python)
        )
        return python if is_real else None

    def _run_in_shell(self, call: ModuleCall, script: bytes) -> Result:
        if not call.path:
            return self._in_shell(in_data=script)
        try:
            with open(call.path, "r+b") as file:  # the same file, which has its permissions by now
                file.write(script)
        except OSError as error:
            with contextlib.suppress(OSError), open(call.path, "r+b") as file:
                file.write(call.payload)
                file.truncate()
            raise Cold("client_unreachable", f"write the task's file: {error.strerror}") from None
        return self._in_shell(in_data=self._stdin)

    def _announce(self, how: str) -> None:
        """Logs what the builtin plugin would have."""
        host = connections.connect(self._connection)
        display.vvv(f"EXEC {self._text}", host=host)
        display.vvvv(f"no shell was started ({how})", host=host)


def _settings_for_become(call: ModuleCall) -> dict[str, str]:
    """The shell's runtime directory applies only if the become user turns out to be us."""
    if not call.become:
        return {}
    variables = briefing.forwarded_settings()
    if "TURBO_RUNTIME_DIR" in os.environ and "TURBO_RUNTIME_DIR" not in call.variables:
        variables["TURBO_RUNTIME_DIR"] = os.environ["TURBO_RUNTIME_DIR"]
        variables["TURBO_RUN_OWNER"] = str(os.geteuid())
    return variables
