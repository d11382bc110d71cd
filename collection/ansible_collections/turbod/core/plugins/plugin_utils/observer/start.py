"""Puts ansible-playbook under observation, or ends it before it has read a playbook."""

from __future__ import annotations

import os
import pathlib
import re
import sys
from typing import Any, NoReturn

import ansible.constants as C

from ..core import observed
from . import channel, prompts, secrets

# Ansible refuses this option, so no playbook can run if the observer has not started.
_OPTION = "--only-under-turbod-compare"
_STATUSES = {f"v2_runner_on_{name}": name for name in ("ok", "failed", "skipped", "unreachable")}


def start(parser: Any, arguments: list[str], startup: str) -> Any:
    """Returns the parsed options. startup is our entry in PYTHONPATH."""
    paths = [path for path in os.environ.pop("PYTHONPATH", startup).split(":") if path != startup]
    if paths:
        os.environ["PYTHONPATH"] = ":".join(paths)
    if _OPTION in sys.argv:
        sys.argv.remove(_OPTION)
    is_stock = channel.send("hello").get("stock", False)
    if problem := observed.COMPARE.problem():
        _refuse(f"cannot follow this release of Ansible: {problem}")
    options = parser.parse_args([argument for argument in arguments if argument != _OPTION])
    for name in _files_read(options):
        if name == "/dev/stdin" or pathlib.Path(name).is_fifo():
            _refuse(f"{name} can be read only once, and the playbook runs twice; use a file")

    prompts.install()
    observed.after_each_decryption(secrets.tell_vault)
    observed.before_each_action(lambda action: _on_action(action, is_stock))
    observed.on_errors(_on_error)
    observed.after_playbooks(lambda: channel.send("finished"))
    # A diff may show a file's secrets, so the user's callbacks and log get none unless they asked.
    observed.before_each_event(_on_event, hide_diffs=not options.diff)
    options.check = options.diff = True
    return options


def _files_read(options: Any) -> list[str]:
    after_at = [*(options.extra_vars or ()), options.subset or ""]
    named = [*options.args, *(options.inventory or ())]
    named += [text[1:] for text in after_at if text.startswith("@")]
    return [name for name in named if os.path.exists(name)]


def _refuse(reason: str) -> NoReturn:
    channel.send("refuse", text=reason)
    sys.exit(2)


def _on_error(text: str) -> None:
    channel.send("error", text=channel.plain(re.sub(r"\x1b\[[\d;]*m", "", text)))


def _describe(task: Any) -> dict[str, str]:
    name = observed.without_secrets(str(task.get_name()))
    return channel.plain({"task": name, "path": task.get_path() or ""})


def _on_action(action: observed.Action, is_stock: bool) -> None:
    """Runs in a task's fork, when its keywords are templated and its conditions have passed."""
    if action.task.no_log:
        secrets.tell_hidden(action.task.args)
    interpreter = os.path.basename(str(action.interpreter or C.INTERPRETER_PYTHON))
    if is_stock and ("turbod_controller.hook" in sys.modules or interpreter == "turbo-client"):
        channel.send_or_stop(
            "refuse",
            text="turbod is on in the stock run too. Start compare outside `turbod run`, with no "
            "turbod.core plugin or turbo-client interpreter in Ansible's settings",
        )
    if not action.in_check_mode:
        channel.send_or_stop("unchecked", **_describe(action.task))


def _on_event(name: str, args: tuple[Any, ...]) -> None:
    if name in _STATUSES:
        outcome = observed.outcome_of(args[0])
        if outcome.hidden:
            secrets.tell_hidden(outcome.result)
        status = _STATUSES[name]
        channel.send_or_stop(
            "result",
            **_describe(outcome.task),
            host=channel.plain(outcome.host),
            status="changed" if status == "ok" and outcome.changed else status,
            result=channel.plain(outcome.result),
            hidden=outcome.hidden,
        )
