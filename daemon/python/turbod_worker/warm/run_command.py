"""Spares AnsibleModule.run_command two delays that change nothing in its result.

Only that one function sees the stand-ins here, so a module that uses subprocess itself does not.
"""

from __future__ import annotations

import selectors
import subprocess
import sys
from types import FunctionType
from typing import Any


def _never_waiting_for_nothing(kind: Any) -> type:
    """When a command's pipes have ended, run_command asks twice whether the command has too.

    If it ends between the two, the loop goes round again and waits a second on an empty selector.
    A fresh fork takes page faults just there, and would meet that in one command of thirty.
    """

    class Selector(kind):
        def select(self, timeout: float | None = None) -> Any:
            return super().select(timeout) if self.get_map() else []

    return Selector


def _start(*args: Any, **options: Any) -> Any:
    """Any preexec_fn makes Python copy the whole process, which costs more than most commands."""
    private: Any = subprocess
    if not _does_nothing(options.get("preexec_fn")) or not hasattr(private, "_USE_POSIX_SPAWN"):
        return subprocess.Popen(*args, **options)
    del options["preexec_fn"]
    # The child of posix_spawn would ignore glibc's own signals, which that of vfork does not.
    before, private._USE_POSIX_SPAWN = private._USE_POSIX_SPAWN, False
    try:
        return subprocess.Popen(*args, **options)
    finally:
        private._USE_POSIX_SPAWN = before


def _does_nothing(function: object) -> bool:
    """Recognise one that only sets the umask which it was given, and that was given none."""
    if not isinstance(function, FunctionType) or not function.__closure__:
        return False
    code = function.__code__
    names = code.co_names, code.co_freevars, code.co_consts
    return names == (("os", "umask"), ("umask",), (None,)) and not (
        function.__closure__[0].cell_contents
    )


_FASTER: dict[object, object] = {
    subprocess.Popen: _start,
    selectors.PollSelector: _never_waiting_for_nothing(selectors.PollSelector),
    selectors.DefaultSelector: _never_waiting_for_nothing(selectors.DefaultSelector),
}


class _StandIn:
    """Follows a module global, in case a module replaces it or patches what it names."""

    def __init__(self, names: dict[str, Any], name: str) -> None:
        self._names, self._name = names, name

    def __getattr__(self, member: str) -> Any:
        found = getattr(self._names[self._name], member)
        return _FASTER.get(found, found) if isinstance(found, type) else found


def hasten() -> None:
    names = getattr(sys.modules.get("ansible.module_utils.basic"), "__dict__", {})
    function = getattr(names.get("AnsibleModule"), "run_command", None)
    if not isinstance(function, FunctionType) or function.__globals__ is not names:
        return
    renamed = {name: f"_turbod_{name}" for name in ("selectors", "subprocess") if name in names}
    names.update({new: _StandIn(names, old) for old, new in renamed.items()})
    code = function.__code__
    function.__code__ = code.replace(
        co_names=tuple(renamed.get(name, name) for name in code.co_names)
    )
