"""Chooses how a command that may be a module call is run.

From the fastest: straight to the daemon; through turbo-client; through Ansible's shells with the
client in Python's place (become, async); or untouched.
"""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from typing import Any, Callable, Mapping

from ansible.utils.display import Display

from . import commands, controller, direct, environment, lifeline, wire
from .commands import Command, Result, ShellLine

InShell = Callable[[Any], Result]

# What become would drop. TURBO_PYTHON is absent because Ansible has chosen the interpreter.
_SETTINGS = (
    "TURBO_TTL",
    "ANSIBLE_TURBO_LOOKUP_TTL",
    "TURBO_MODE",
    "TURBO_STRICT",
    "TURBO_MAX_WORKERS",
    "TURBO_CALL_TIMEOUT",
    "TURBO_SESSION_MAX_AGE",
    "TURBO_RUNTIME_DIR",
)
_STRICT = "TURBO_STRICT is set and this call would run cold: "

display = Display()


def _setting(name: str, variables: Mapping[str, str]) -> str:
    return variables.get(name, os.environ.get(name, "")).strip()


def _is_strict(variables: Mapping[str, str]) -> bool:
    return _setting("TURBO_STRICT", variables).lower() in ("yes", "true", "on", "1", "y")


def _failure(message: str) -> str:
    return json.dumps({"failed": True, "msg": f"turbod: {message}"})


def _cold(reason: str, variables: Mapping[str, str], run: Callable[[], Result]) -> Result:
    controller.count(f"cold {reason}")
    if _is_strict(variables):
        return 1, _failure(_STRICT + reason).encode(), b""
    return run()


def unrecognised(text: Any, stdin: bytes | None, in_shell: InShell) -> Result:
    if not commands.is_payload(stdin or b""):
        return in_shell(text)
    return _cold("the shell command has an unusual form", {}, lambda: in_shell(text))


def _is_client(path: str) -> bool:
    if os.path.basename(path) == "turbo-client":
        return True
    return os.path.samefile(path, controller.CLIENT)


@dataclass
class Request:
    """One command from an action plugin."""

    line: ShellLine
    stdin: bytes | None
    cwd: str
    become_marker: str
    host: str
    in_shell: InShell
    client: str = controller.CLIENT

    def run(self) -> Result:
        script, wrap = self.line.script, None
        if self.become_marker and self.become_marker in script:
            script, wrap = commands.inside_become(script, self.become_marker) or ("", None)
        command = Command.parse(script)
        if command is None:
            return unrecognised(self.line.running(self.line.script), self.stdin, self.in_shell)

        argv = command.argv
        if argv[0] == "/usr/bin/env" and len(argv) > 1 and argv[1].startswith("python"):
            argv = argv[1:]
        is_async = len(argv) > 5 and os.path.basename(argv[1]) == "async_wrapper.py"
        payload = self._payload(argv[4:6] if is_async else argv[-1:])
        # setfacl and chown are given the payload's path too.
        if payload is None or not (self.stdin or commands.is_run_by(payload, command.argv[0])):
            return self._untouched()
        if not controller.CLIENT:
            display.warning("turbo-client is not on PATH or in TURBO_CLIENT, so tasks run cold")
            return _cold("turbo-client was not found", command.variables, self._untouched)
        if not is_async and len(argv) != (1 if self.stdin else 2):
            return _cold("the interpreter has arguments", command.variables, self._untouched)

        python = argv[0]
        if "/" not in python and wrap is None:
            python = shutil.which(python, path=_setting("PATH", command.variables)) or python
        if "/" in python or wrap is None:
            python = os.path.join(self.cwd, python)
            if wrap is None and not (os.access(python, os.X_OK) and os.path.isfile(python)):
                return self._untouched()  # Ansible explains the shell's error
            if os.path.exists(python) and _is_client(python):
                self.client, python = python, ""  # it knows how to find the real one

        lifeline.attach()
        env = None if wrap or is_async else environment.of(self.line, command, self.cwd)
        if env is not None:
            return self._without_shell(command, python, argv[1:], env, payload)
        if is_async and not python:
            return self._untouched()  # the wrapper starts that client anyway
        try:
            warm = self._async_argv(argv) if is_async else [self.client, *argv[1:]]
        except OSError:
            return _cold("the task's directory is not writable", command.variables, self._untouched)
        script = self._guarded(command, python, warm, becomes=wrap is not None)
        return self.in_shell(self.line.running(wrap(script) if wrap else script))

    def _payload(self, paths: list[str]) -> bytes | None:
        if self.stdin:
            return self.stdin if commands.is_payload(self.stdin) else None
        return next(filter(None, map(commands.read_payload, paths)), None)

    def _untouched(self) -> Result:
        return self.in_shell(self.line.running(self.line.script))

    def _without_shell(
        self,
        command: Command,
        python: str,
        args: list[str],
        env: dict[bytes, bytes],
        payload: bytes,
    ) -> Result:
        if display.verbosity > 2:
            display.vvv(f"EXEC (turbod) {self.line.running(self.line.script)}", host=self.host)
        outcome = None
        if python and _setting("TURBO_MODE", command.variables).lower() not in ("off", "false"):
            place = wire.runtime_directory(
                _setting("TURBO_RUNTIME_DIR", command.variables), self.cwd
            )
            entries = list(map(b"=".join, env.items()))
            outcome = direct.call(place, controller.BUILD, python, entries, self.cwd, payload)
        if outcome is not None:
            controller.count("warm")
            status, stdout, stderr, error = outcome
            if error:
                return 1, stdout + f"\n{_failure(error)}\n".encode(), stderr
        else:
            for name, value in self._for_client(python).items():
                env[name.encode()] = os.fsencode(value)
            done = subprocess.run(
                [self.client, *args],
                input=self.stdin or b"",
                capture_output=True,
                cwd=self.cwd,
                env=env,
            )
            status, stdout, stderr = done.returncode, done.stdout, done.stderr
        if status < 0:
            status, _, remark = self._die_of(-status)
            stderr += remark
        return status, stdout, stderr

    def _die_of(self, number: int) -> Result:
        """Shells report a death by signal in their own ways, so one is staged for them."""
        victim = shlex.quote(f"ulimit -c 0; kill -{number} $$")
        return self.in_shell(self.line.running(f"/bin/sh -c {victim}"))

    @staticmethod
    def _for_client(python: str) -> dict[str, str]:
        """The client takes these out of the module's environment; see its tally.go."""
        told = {"TURBO_RUN_PYTHON": python, "TURBO_RUN_TALLY": controller.TALLY}
        return {name: value for name, value in told.items() if value}

    def _async_argv(self, argv: list[str]) -> list[str]:
        """Makes Ansible's async wrapper, which is no payload, start the client."""
        if not os.path.isabs(argv[4]):  # from 2.21: JOB LIMIT KEEP MODULE PYTHON MODULE
            return [*argv[:6], self.client, argv[-1]]
        # Before: JOB LIMIT PROGRAM ARGUMENT, and the wrapper deletes PROGRAM's directory.
        link = os.path.join(os.path.dirname(argv[4]), "turbo-client")
        os.symlink(self.client, link)
        return [*argv[:4], link, argv[4], *argv[6:]]

    def _guarded(self, command: Command, python: str, argv: list[str], becomes: bool) -> str:
        """Returns a script that runs argv, or else command if its user cannot run the client."""
        variables = self._for_client(python)
        if becomes:
            variables.update({name: os.environ[name] for name in _SETTINGS if name in os.environ})
            if "TURBO_RUNTIME_DIR" in variables and "TURBO_RUNTIME_DIR" not in command.variables:
                variables["TURBO_RUN_OWNER"] = str(os.geteuid())
        warm = Command({**variables, **command.variables}, argv).text()

        reason = "the become user cannot run turbo-client"
        cold = command.text()
        if _is_strict(command.variables):
            cold = f"echo {shlex.quote(_failure(_STRICT + reason))}; false"
        if controller.TALLY:
            cold = f"echo cold {reason} 2>/dev/null >>{shlex.quote(controller.TALLY)}; {cold}"
        client = shlex.quote(self.client)
        script = f"if [ -x {client} ] && [ -r {client} ]; then {warm}; else {cold}; fi"
        if "/" in python:  # without it, Ansible explains the shell's error
            script = f"if [ ! -x {shlex.quote(python)} ]; then {command.text()}; el{script}"
        return script
