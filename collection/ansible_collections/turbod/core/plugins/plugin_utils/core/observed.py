"""What `turbod compare` watches in ansible-playbook. Without this feature it runs nothing."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import functools
import io
import os
from typing import Any, Callable, ContextManager, NamedTuple

from ansible.utils.display import Display

from .gate import RELEASE, Feature, has, module, uses

_EXECUTOR = "ansible.executor.task_executor:TaskExecutor"
_RESULTS = "ansible.executor.task_result"
COMPARE = Feature(
    "turbod compare",
    has(f"{_EXECUTOR}._get_action_handler_with_module_context", "self ..."),
    uses(f"{_EXECUTOR}._execute", "_get_action_handler_with_module_context", until=18),
    uses(f"{_EXECUTOR}._execute_internal", "_get_action_handler_with_module_context", since=19),
    uses(f"{_EXECUTOR}._get_action_handler_with_module_context", "_task _play_context"),
    uses(f"{_EXECUTOR}.__init__", "_job_vars", until=20),
    has("ansible._internal._task:TaskContext.task_vars", since=21),
    has("ansible._internal._task:UnifiedTaskResult.as_result_dict", "self", since=21),
    has("ansible.executor.task_queue_manager:TaskQueueManager.send_callback", "self method_name"),
    uses(f"{_RESULTS}:TaskResult.clean_copy", "_host _task _result _ansible_no_log", until=18),
    uses(f"{_RESULTS}:_RawTaskResult.as_callback_task_result", "_return_data", since=19, until=20),
    has(f"{_RESULTS}:CallbackTaskResult.__init__", "self host task utr", since=21),
    has("ansible.executor.playbook_executor:PlaybookExecutor.run", "self"),
    has("ansible.cli:CLI._get_secret", "prompt"),
    has("ansible.cli:CLI.get_password_from_file", "pwd_file"),
    has("ansible.parsing.vault:FileVaultSecret._read_file", "self filename"),
    has("ansible.parsing.vault:ScriptVaultSecret._read_file", "self filename"),
    has("ansible.parsing.vault:VaultLib.decrypt_and_get_vault_id", "self vaulttext"),
    has("ansible.utils.display:Display.prompt", "msg private"),
    has("ansible.utils.display:Display.prompt_until", "self msg private seconds", since=15),
)


def _around(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """The wrapper gets the original, and then its arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    is_static = isinstance(vars(owner)[name], staticmethod)
    setattr(owner, name, staticmethod(wrapped) if is_static else wrapped)


class Action(NamedTuple):
    task: Any
    in_check_mode: bool
    interpreter: Any  # the host's variable, untemplated


def before_each_action(observe: Callable[[Action], None]) -> None:
    """Every task that does anything passes here, for each item. If observe raises, it does nothing."""

    def get_handler(original: Any, self: Any, *args: Any, **kwargs: Any) -> Any:
        if RELEASE >= (2, 21):
            variables = module("ansible._internal._task").TaskContext.current().task_vars
        else:
            variables = self._job_vars
        # Actions ask the task, or in early releases the play context.
        checks = self._task.check_mode and getattr(self._play_context, "check_mode", True)
        observe(Action(self._task, bool(checks), variables.get("ansible_python_interpreter")))
        return original(self, *args, **kwargs)

    executor = module("ansible.executor.task_executor").TaskExecutor
    _around(executor, "_get_action_handler_with_module_context", get_handler)


def before_each_event(observe: Callable[[str, tuple[Any, ...]], None], hide_diffs: bool) -> None:
    def send_callback(original: Any, self: Any, method_name: str, *args: Any, **kwargs: Any) -> Any:
        observe(method_name, args)
        if hide_diffs and method_name == "v2_on_file_diff":
            return None
        if hide_diffs and args and type(args[0]).__name__.endswith("TaskResult"):
            args = (_without_diff(args[0]), *args[1:])
        return original(self, method_name, *args, **kwargs)

    manager = module("ansible.executor.task_queue_manager").TaskQueueManager
    _around(manager, "send_callback", send_callback)


def _without_diff(result: Any) -> Any:
    def strip(data: Any) -> Any:
        if dataclasses.is_dataclass(data):
            unified: Any = copy.copy(data)
            unified.diff = None
            unified.loop_results = unified.loop_results and list(map(strip, unified.loop_results))
            return unified
        if isinstance(data, dict):
            data = {key: value for key, value in data.items() if key != "diff"}
            if isinstance(data.get("results"), list):
                data["results"] = list(map(strip, data["results"]))
        return data

    if RELEASE >= (2, 21):
        return dataclasses.replace(result, utr=strip(result.utr))
    result = copy.copy(result)
    if RELEASE >= (2, 19):
        result._return_data = strip(result._return_data)
    else:
        result._result = strip(result._result)
    return result


class Outcome(NamedTuple):
    """The result is what a callback sees or, if no_log hides any of that, all of it."""

    host: str
    task: Any
    changed: bool
    result: Any
    hidden: bool


def outcome_of(raw: Any) -> Outcome:
    if RELEASE >= (2, 21):
        seen = module(_RESULTS).CallbackTaskResult(raw.host, raw.task, raw.utr)
        host, task, result = seen.host, seen.task, seen.result
    elif RELEASE >= (2, 19):
        seen = raw.as_callback_task_result()
        host, task, result = seen.host, seen.task, seen.result
    else:
        seen = raw.clean_copy()
        host, task, result = seen._host, seen._task, seen._result
    items = result.get("results")
    hidden = any(
        isinstance(part, dict) and (part.get("_ansible_no_log") or "censored" in part)
        for part in [result, *(items if isinstance(items, list) else ())]
    )
    if hidden and RELEASE >= (2, 21):
        result = raw.utr.as_result_dict()
    elif hidden:
        result = raw._return_data if RELEASE >= (2, 19) else raw._result
    return Outcome(host.name, task, seen.is_changed(), result, hidden)


def after_each_decryption(observe: Callable[[bytes], None]) -> None:
    def decrypt(original: Any, *args: Any, **kwargs: Any) -> Any:
        found = original(*args, **kwargs)
        observe(found[0])
        return found

    _around(module("ansible.parsing.vault").VaultLib, "decrypt_and_get_vault_id", decrypt)


def after_playbooks(observe: Callable[[], object]) -> None:
    """Only if they came to their end, with or without failed hosts."""

    def run(original: Any, self: Any) -> Any:
        status = original(self)
        observe()
        return status

    _around(module("ansible.executor.playbook_executor").PlaybookExecutor, "run", run)


def on_errors(observe: Callable[[str], None]) -> None:
    """Passes on what the main process prints as an error."""
    main = os.getpid()

    def error(original: Any, *args: Any, **kwargs: Any) -> None:
        if os.getpid() != main:
            original(*args, **kwargs)
            return
        with contextlib.redirect_stderr(io.StringIO()) as printed:
            original(*args, **kwargs)
        if printed.getvalue():
            observe(printed.getvalue())

    _around(Display, "error", error)


def around_questions(
    ask: Callable[[str, bool, Callable[[], Any]], Any], terminal: Callable[[], ContextManager[None]]
) -> None:
    """ask gets a question, whether its answer is private, and the way to get that answer."""
    main = os.getpid()

    def password(original: Any, *args: Any, **kwargs: Any) -> Any:
        words = [each for each in (*args, *kwargs.values()) if isinstance(each, (str, bytes))]
        return ask(repr(words), True, lambda: original(*args, **kwargs))

    def prompt(original: Any, msg: str, private: bool = False) -> Any:
        return ask(msg, private, lambda: original(msg, private))

    def variable(original: Any, *args: Any, **kwargs: Any) -> Any:
        with terminal():  # it prompts only on one
            return original(*args, **kwargs)

    def pause(original: Any, self: Any, msg: str, private: bool = False, **more: Any) -> Any:
        wait = functools.partial(original, self, msg, private, **more)
        # A fork passes its question to the main process. A timed pause asks nothing.
        return wait() if os.getpid() != main or more.get("seconds") else ask(msg, private, wait)

    cli, vault = module("ansible.cli").CLI, module("ansible.parsing.vault")
    _around(cli, "_get_secret", password)
    _around(cli, "get_password_from_file", password)
    _around(vault.FileVaultSecret, "_read_file", password)
    _around(vault.ScriptVaultSecret, "_read_file", password)
    _around(Display, "prompt", prompt)
    _around(Display, "do_var_prompt", variable)
    if RELEASE >= (2, 15):
        _around(Display, "prompt_until", pause)


def register_secret(text: str) -> None:
    """From core 2.22 Ansible masks the passwords that it has read. It must know a reused one too."""
    if RELEASE >= (2, 22) and text:
        module("ansible.module_utils.secrets").register_secret(text)


def without_secrets(text: str) -> str:
    return module("ansible.module_utils.secrets").mask_secrets(text) if RELEASE >= (2, 22) else text
