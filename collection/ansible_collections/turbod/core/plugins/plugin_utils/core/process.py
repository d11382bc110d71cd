"""The Ansible command as a whole: its options, its files and its display."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, Iterator

import ansible.constants as C
from ansible import context
from ansible.utils.display import Display

from .gate import Feature, has

KNOWN = Feature("the speed-ups in Ansible's process", read_source=True)
FINALIZERS = Feature(
    "the quick exit",
    has(
        "ansible._internal._templating._jinja_bits:AnsibleTemplate._python_source_temp_path",
        since=19,
    ),
)


def runs_tasks() -> bool:
    return "forks" in context.CLIARGS


def run_directory() -> str:
    """Ansible removes it as it exits."""
    return C.DEFAULT_LOCAL_TMP


def verbosity() -> int:
    return Display().verbosity


def option(name: str) -> Any:
    """Returns a command-line option, or None."""
    return context.CLIARGS.get(name)


@contextlib.contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """Lists the methods by which Ansible warns meanwhile."""
    used: list[str] = []
    shadows = vars(Display())
    real = {name: getattr(Display(), name) for name in ("warning", "deprecated")}
    earlier = {name: shadows[name] for name in real if name in shadows}

    def note(name: str, *arguments: Any, **options: Any) -> Any:
        used.append(name)
        return real[name](*arguments, **options)

    shadows.update({name: functools.partial(note, name) for name in real})
    try:
        yield used
    finally:
        for name in real:
            del shadows[name]
        shadows.update(earlier)


def on_display(shown: Callable[[], object]) -> None:
    """In a fork that is no task: calls `shown` in place of showing anything, at any verbosity."""
    for method in ("display", "warning", "deprecated", "error", "verbose", "error_as_warning"):
        setattr(Display, method, lambda *_, **__: shown())


def is_plain_template(item: Any) -> bool:
    """A template's finalizer removes the file that was written for a debugger, if there is one."""
    kind = type(item)
    is_template = kind.__name__ == "AnsibleTemplate" and kind.__module__.startswith("ansible.")
    return is_template and not getattr(item, "_python_source_temp_path", True)
