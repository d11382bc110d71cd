"""The settings on which the controller itself acts. The daemon reads and checks the others.

protocol/testdata/vectors.json holds this file to Go's reading.
"""

from __future__ import annotations

import os
from typing import Mapping, NamedTuple

# What become and SSH would drop. TURBO_PYTHON is absent because Ansible has chosen the interpreter.
FORWARDED = (
    "TURBO_TTL",
    "ANSIBLE_TURBO_LOOKUP_TTL",
    "TURBO_MODE",
    "TURBO_STRICT",
    "TURBO_MAX_WORKERS",
    "TURBO_CALL_TIMEOUT",
    "TURBO_SESSION_MAX_AGE",
    "TURBO_MAX_MEMORY",
    "TURBO_KEEP_TOKENS",
)

_YES = ("yes", "true", "on", "1", "y")
_NO = ("no", "false", "off", "0", "n")
_NO_VARIABLES: Mapping[str, str] = {}


class Invalid(Exception):
    """Names the variable and the accepted forms, but not the value."""

    def __init__(self, name: str, forms: str) -> None:
        super().__init__(f"{name} is not valid: {forms}")


def lookup(name: str, variables: Mapping[str, str] = _NO_VARIABLES) -> str:
    """A task's variables beat the shell's. Empty means unset."""
    return variables.get(name, os.environ.get(name, "")).strip()


def is_yes(name: str, variables: Mapping[str, str] = _NO_VARIABLES) -> bool:
    return lookup(name, variables).lower() in _YES


def is_off(name: str = "TURBO_MODE") -> bool:
    return lookup(name).lower() in _NO


def forks_tasks() -> bool:
    """Returns whether every task must have Ansible's own fork."""
    return is_yes("TURBO_FORK_TASKS")


def is_yes_or_no(text: str) -> bool:
    return text.lower() in (*_YES, *_NO)


def _boolean(name: str, variables: Mapping[str, str]) -> bool:
    if lookup(name, variables).lower() not in (*_YES, *_NO, ""):
        raise Invalid(name, "use yes, true, on or 1, or no, false, off or 0")
    return is_yes(name, variables)


def is_strict(variables: Mapping[str, str]) -> bool:
    return _boolean("TURBO_STRICT", variables)


def _path(name: str, variables: Mapping[str, str]) -> str:
    path = lookup(name, variables)
    if is_yes_or_no(path):
        raise Invalid(name, "use a path, with ./ before a name that reads as yes or no")
    if path.startswith("~"):
        raise Invalid(name, "use a full path: nothing expands ~ here")
    return path


class Settings(NamedTuple):
    """One call's settings."""

    off: bool
    strict: bool
    runtime_dir: str

    @classmethod
    def of(cls, variables: Mapping[str, str]) -> Settings:
        mode = lookup("TURBO_MODE", variables).lower()
        if mode not in ("", "auto", "fork", "resident", *_NO):
            raise Invalid("TURBO_MODE", "use auto, fork, resident or off")
        return cls(mode in _NO, is_strict(variables), _path("TURBO_RUNTIME_DIR", variables))


def check_run() -> None:
    """Raises Invalid for a mistake in the settings of the whole run."""
    for name in ("TURBO_SSH", "TURBO_CONTAINERS", "TURBO_SUMMARY", "TURBO_FORK_TASKS"):
        _boolean(name, _NO_VARIABLES)
    for name in ("TURBO_REPORT", "TURBO_CACHE_DIR"):
        if not is_off(name):
            _path(name, _NO_VARIABLES)
