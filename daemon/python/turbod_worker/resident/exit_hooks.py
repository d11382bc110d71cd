"""Sorts a resident worker's atexit hooks into those of one call and those of its session."""

from __future__ import annotations

import atexit
import sys
import traceback
from typing import Any, Callable

from ..payload import is_core
from . import turbo_mode

_MAX_REPEATS = 3  # calls that may each leave a hook from the same line


class ExitHooks:
    """Hooks that the module itself or core's module_utils register (module.tmpdir's, say) run after
    the call. Those of libraries and other helpers may guard what a cached client needs, such as its
    certificate files, so they stay with atexit until the worker ends. So do those of a turbo-mode
    module, whose globals last as a helper's do.

    A helper that caches nothing registers its logout again in every call. Only the worker's
    retirement can run those safely, so that comes early."""

    def __init__(self) -> None:
        self._hooks: list[tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]] = []
        self.call_packages: tuple[str, ...] = ()  # an adapter knows that their hooks guard nothing
        self._calls = 0
        self._lasting: dict[object, dict[int, object]] = {}  # a hook for each line and call
        self._register, self._unregister = atexit.register, atexit.unregister
        atexit.register, atexit.unregister = self.register, self.unregister

    def register(
        self, func: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Callable[..., Any]:
        frame = sys._getframe(1)
        caller = frame.f_globals.get("__name__", "")
        if (
            is_core(caller)
            or caller.startswith(self.call_packages)
            or (caller == "__main__" and not turbo_mode.in_use())
        ):
            self._hooks.append((func, args, kwargs))
        else:
            self._register(func, *args, **kwargs)
            self._lasting.setdefault((caller, frame.f_lineno), {})[self._calls] = func
        return func

    def unregister(self, func: Callable[..., Any]) -> None:
        self._hooks = [hook for hook in self._hooks if hook[0] != func]
        self._unregister(func)
        for line, hooks in self._lasting.items():
            self._lasting[line] = {call: hook for call, hook in hooks.items() if hook != func}

    def piled_up(self) -> bool:
        return any(len(hooks) > _MAX_REPEATS for hooks in self._lasting.values())

    def run(self) -> None:
        """Run the hooks of the call that has just ended."""
        self._calls += 1
        while self._hooks:
            func, args, kwargs = self._hooks.pop()
            try:
                func(*args, **kwargs)
            except BaseException:
                traceback.print_exc()
