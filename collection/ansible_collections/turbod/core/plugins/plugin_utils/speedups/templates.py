"""Compiles each template once for all tasks and hosts. Only code is kept, and only in memory.

Jinja looks up each filter and test as it compiles, which may load a plugin, warn or fail, and the
code depends on how each is called. So the same lookups are made again before kept code is used.
A compilation that ran a filter to fold a constant, or that gave a Python warning, is not kept.
"""

from __future__ import annotations

import contextvars
import functools
import marshal
import os
import warnings
from typing import Any, Callable

from ..core import process, templates
from .background import Mailbox
from .unit import Services, Speedup

_MAX_BYTES = 4 << 20


def _convention(plugin: Any) -> str:
    """All that the code generator reads of a filter or a test."""
    return repr((plugin is None, getattr(plugin, "jinja_pass_arg", None)))


class _Compilation:
    """Watches one run of Jinja's compiler."""

    def __init__(self, env: Any) -> None:
        self._env = env
        self._answers: list[Any] = []  # of lookups that have been made, and must not be made twice
        self.lookups: list[tuple[bool, str, str]] = []
        self.is_pure = True

    def agrees_with(self, lookups: list[tuple[bool, str, str]]) -> bool:
        """Makes an earlier compilation's lookups, up to the first that has another answer."""
        for is_filter, name, convention in lookups:
            try:
                self._answers.append(
                    (self._env.filters if is_filter else self._env.tests).get(name)
                )
            except Exception as error:
                self._answers.append(error)
                return False
            if _convention(self._answers[-1]) != convention:
                return False
        return True

    def run(self, compile: Callable[[], Any]) -> Any:
        show, token = warnings.showwarning, _running.set(self)
        warnings.showwarning = watched = self._impure(show)
        try:
            return compile()
        finally:
            if warnings.showwarning is watched:  # or a plugin has set its own
                warnings.showwarning = show
            _running.reset(token)

    def look_up(self, plugins: Any, real: Callable[[], Any], name: str) -> Any:
        was_pure, self.is_pure = self.is_pure, False  # Jinja may swallow an error.
        found = self._answers.pop(0) if self._answers else _outside(real)
        if isinstance(found, Exception):
            raise found
        self.is_pure = was_pure
        self.lookups.append((plugins is self._env.filters, name, _convention(found)))
        return None if found is None else self._impure(found)

    def _impure(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def called(*args: Any, **kwargs: Any) -> Any:
            self.is_pure = False
            return _outside(lambda: function(*args, **kwargs))

        return called


_running: contextvars.ContextVar[_Compilation | None] = contextvars.ContextVar(
    "compilation", default=None
)


def _outside(step: Callable[[], Any]) -> Any:
    """For a plugin's code, whose own lookups are not the compiler's."""
    token = _running.set(None)
    try:
        return step()
    finally:
        _running.reset(token)


def _look_up(plugins: Any, real: Callable[[], Any], name: str) -> Any:
    running = _running.get()
    return running.look_up(plugins, real, name) if running else real()


class KeptTemplates(Speedup):
    name = "templates"
    needs = (templates.COMPILER,)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._kept: dict[str, bytes] = {}  # the oldest first
        self._size = 0
        self._in_task = False
        # Its own, since these messages are many, and the next host's fork already needs them.
        self._from_forks = Mailbox()
        os.register_at_fork(before=functools.partial(self._receive, os.getpid()))
        templates.wrap_compiler(self._compile, _look_up)

    def task_forked(self) -> None:
        self._in_task = True

    def finish(self) -> None:
        self._from_forks.close()

    def _receive(self, main: int) -> None:
        if os.getpid() == main:
            for key, kept in self._from_forks.receive():
                self._keep(key, kept)

    def _compile(self, key: str, env: Any, compile: Callable[[], Any]) -> Any:
        compilation, kept = _Compilation(env), self._kept.get(key)
        if kept:
            lookups, code = marshal.loads(kept)
            if compilation.agrees_with(lookups):
                return code
        code = compilation.run(compile)
        if compilation.is_pure:
            kept = marshal.dumps((compilation.lookups, code))
            self._keep(key, kept)
            if self._in_task:
                self._from_forks.send(key, kept)
        return code

    def _keep(self, key: str, kept: bytes) -> None:
        self._forget(key)
        self._kept[key] = kept
        self._size += len(key) + len(kept)
        while self._size > _MAX_BYTES:
            self._forget(next(iter(self._kept)))

    def _forget(self, key: str) -> None:
        kept = self._kept.pop(key, None)
        if kept:
            self._size -= len(key) + len(kept)


class FilterSearch(Speedup):
    """Before each use of Jinja's `int` or `length`, Ansible searches all of its own plugin files."""

    name = "filter_search"
    needs = (templates.SEARCH,)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._absent: set[tuple[str, str]] = set()
        if templates.TAGGED and process.verbosity() < 4:  # which shows what is loaded
            templates.wrap_search(self._search)

    def _search(self, key: tuple[str, str], search: Callable[[], Any]) -> Any:
        if key in self._absent:
            return None
        with process.noting_warnings() as warned:
            found = search()
        if found is None and not warned:
            self.hear(key)
            self.tell(key)
        return found

    def hear(self, *message: Any) -> None:
        self._absent.add(*message)
