"""The action and the stdout callback with which `turbod hosts` runs `ansible`.

The action runs the scripts of package controller/hosts on a host: one as the login user, and one
under become. Both plugins add what they learn to a file, which that package reads and judges.
"""

from __future__ import annotations

import importlib
import json
import os
import re
import shlex
import sys
import types
from typing import Any

import ansible.constants as C
import ansible.plugins.connection
from ansible.errors import AnsibleError
from ansible.executor.interpreter_discovery import discover_interpreter
from ansible.plugins.action import ActionBase
from ansible.plugins.callback import CallbackBase

# By path, as in vars/hook.py.
_package = sys.modules.setdefault("turbod_controller", types.ModuleType("turbod_controller"))
vars(_package).setdefault("__path__", [os.path.dirname(os.path.dirname(os.path.abspath(__file__)))])
core = importlib.import_module("turbod_controller.core.hosts")
core_ssh = importlib.import_module("turbod_controller.core.ssh")
host_variables = importlib.import_module("turbod_controller.remote.host_variables")

_JOB = os.environ.get("TURBOD_HOSTS_JOB", "")
_BUILTIN_SSH = os.path.join(os.path.dirname(ansible.plugins.connection.__file__), "ssh.py")


def _record(host: str, **fields: object) -> None:
    """One write, so that those of several forks do not mix."""
    with open(f"{_JOB}/answers", "ab", buffering=0) as file:
        file.write(json.dumps({"host": host, **fields}).encode() + b"\n")


def _one_line(script: str) -> str:
    """Every login shell passes this on unchanged, csh and fish too."""
    text = re.sub(
        rb"[^ -~]|[\\'!]",
        lambda found: rb"\n" if found[0] == b"\n" else b"\\0%03o" % found[0][0],
        os.fsencode(script),
    )
    return f"""eval "$(printf %b '{text.decode()}')" </dev/null"""


class ActionModule(ActionBase):
    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        if core.COMMANDS.problem():
            raise AnsibleError(f"turbod: {core.COMMANDS.problem()}")
        host, connection = str(task_vars["inventory_hostname"]), core.connection_of(self)
        variables = task_vars["hostvars"][host]
        if getattr(sys.modules[type(connection).__module__], "__file__", "") != _BUILTIN_SSH:
            _record(host, connection=str(connection.transport))
        elif host_variables.is_off("turbod_ssh", variables.get("turbod_ssh")):
            _record(host, off=True)
        elif core_ssh.is_windows(connection):
            _record(host, windows=True)
        else:
            self._visit(host, variables, task_vars)
        return {}

    def _visit(self, host: str, variables: Any, task_vars: Any) -> None:
        connection = core.connection_of(self)
        with open(f"{_JOB}/job", encoding="utf-8") as file:
            job = json.load(file)
        given = {
            "named": host_variables.agent_dir(variables.get("turbod_agent_dir")),
            "dry": "yes" if core.is_check_mode(self) else "",
            "python": self._python(variables, task_vars) if job["check"] else "",
            "passed": "",
        }
        printed = self._run(host, "login", given, job["login"])
        if job["check"]:
            _record(host, ssh=list(map(os.fsdecode, core_ssh.command(connection))))
        done = re.search(f"^{job['mark']} done (.*)", printed, re.MULTILINE)
        if done and connection.become:
            self._run(host, "become", {**given, "passed": done[1]}, job["become"])

    def _run(self, host: str, user: str, given: dict[str, str], script: str) -> str:
        assigned = " ".join(f"{name}={shlex.quote(value)}" for name, value in given.items())
        result = core.run_command(self, _one_line(f"{assigned}\n{script}"), user == "become")
        _record(host, **{user: {"stdout": result["stdout"], "stderr": result["stderr"]}})
        return result["stdout"]

    def _python(self, variables: Any, task_vars: Any) -> str:
        chosen = str(
            variables.get("ansible_python_interpreter")
            or C.config.get_config_value("INTERPRETER_PYTHON")
        )
        if not re.fullmatch("auto(_legacy)?(_silent)?", chosen):
            return chosen
        mode = chosen.replace("_silent", "") + "_silent"
        return str(discover_interpreter(self, "python", mode, task_vars))


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "turbod_hosts"

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        _record(str(host.name))

    def v2_runner_on_ok(self, result: Any) -> None:
        _record(str(core.outcome(result)[0]), ended="ok")

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._end(result, "failed")

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._end(result, "unreachable")

    def _end(self, result: Any, how: str) -> None:
        host, fields = core.outcome(result)
        _record(str(host), ended=how, message=str(fields.get("msg") or fields.get("censored", "")))
