"""Sorts a resident worker's atexit hooks into those of one call and those of its session."""

from __future__ import annotations

import atexit
import sys
import traceback
from typing import Any, Callable

from . import turbo_mode
from .payload import is_core


class ExitHooks:
    """Hooks that the module itself or core's module_utils register (module.tmpdir's, say) run after
    the call. Those of libraries and other helpers may guard what a cached client needs, such as its
    certificate files, so they stay with atexit until the worker ends. So do those of a turbo-mode
    module, whose globals last as a helper's do."""

    def __init__(self) -> None:
        self._hooks: list[tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]] = []
        self._register, self._unregister = atexit.register, atexit.unregister
        atexit.register, atexit.unregister = self.register, self.unregister

    def register(
        self, func: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Callable[..., Any]:
        caller = sys._getframe(1).f_globals.get("__name__", "")
        if is_core(caller) or (caller == "__main__" and not turbo_mode.in_use()):
            self._hooks.append((func, args, kwargs))
        else:
            self._register(func, *args, **kwargs)
        return func

    def unregister(self, func: Callable[..., Any]) -> None:
        self._hooks = [hook for hook in self._hooks if hook[0] != func]
        self._unregister(func)

    def run(self) -> None:
        while self._hooks:
            func, args, kwargs = self._hooks.pop()
            try:
                func(*args, **kwargs)
            except BaseException:
                traceback.print_exc()
