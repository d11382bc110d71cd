"""Ways to stand between code and the functions that it calls, without the code noticing."""

from __future__ import annotations

import builtins
import gc
import importlib.util
import operator
import sys
from typing import Any, Callable, ContextManager

_ABSENT = object()
# Every import of a module that is not yet loaded looks _find_and_load up here, from C too.
_BOOTSTRAP: Any = sys.modules["_frozen_importlib"]


class Patches:
    """Attributes that were replaced."""

    def __init__(self) -> None:
        self._made: list[tuple[object, str, object, object]] = []

    def set(self, owner: object, name: str, value: object) -> None:
        self._made.append((owner, name, vars(owner).get(name, _ABSENT), value))
        _assign(owner, name, value)

    def undo(self) -> None:
        """Put back each attribute, unless other code has replaced it in turn."""
        while self._made:
            owner, name, original, value = self._made.pop()
            if vars(owner).get(name) is not value:
                continue
            if original is _ABSENT:
                delattr(owner, name)
            else:
                _assign(owner, name, original)


def _assign(owner: object, name: str, value: object) -> None:
    try:
        setattr(owner, name, value)
    except TypeError:
        # A builtin class refuses, but its dict does not. Python's cache of lookups holds no
        # reference, and is the only one that remembers a class method.
        gc.get_referents(vars(owner))[0][name] = value
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()


class Spy:
    """Stands for a builtin function, and may be kept by whoever imports it by name.

    Unlike a Python function it does not become a method in a class, and it equals the original,
    which `os.stat in os.supports_fd` needs.
    """

    def __init__(self, real: Callable[..., Any], tell: Callable[..., None]) -> None:
        self.__wrapped__, self._tell = real, tell

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        self._tell(args, kwargs)
        return self.__wrapped__(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __eq__(self, other: object) -> bool:
        return self.__wrapped__ == (other.__wrapped__ if isinstance(other, Spy) else other)

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, ((self.__wrapped__,), 0)


class ClassMethodSpy:
    """Stands for a class method of a builtin class."""

    def __init__(self, real: Any, tell: Callable[..., None]) -> None:
        self._real, self._tell = real, tell

    def __get__(self, instance: object, owner: type | None = None) -> Spy:
        return Spy(self._real.__get__(instance, owner), self._tell)


def around_loads(patches: Patches, context: Callable[[str], ContextManager[object]]) -> None:
    """Run each module's search and execution within context(name)."""
    real = _BOOTSTRAP._find_and_load

    def _find_and_load(name: str, *args: Any, **kwargs: Any) -> Any:
        with context(name):
            return real(name, *args, **kwargs)

    patches.set(_BOOTSTRAP, "_find_and_load", _as_machinery(_find_and_load))


def before_imports(patches: Patches, tell: Callable[[list[str]], None]) -> None:
    """Tell of the modules that each import may mean, even those that are loaded already."""
    real_import, real_load = builtins.__import__, _BOOTSTRAP._find_and_load

    def __import__(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        tell(_meant(name, globals, fromlist, level))
        return real_import(name, globals, locals, fromlist, level)

    def _find_and_load(name: str, *args: Any, **kwargs: Any) -> Any:
        tell([name])  # importlib.import_module comes only this way
        return real_load(name, *args, **kwargs)

    patches.set(builtins, "__import__", _as_machinery(__import__))
    patches.set(_BOOTSTRAP, "_find_and_load", _as_machinery(_find_and_load))


def _meant(name: str, names: Any, members: Any, level: int) -> list[str]:
    try:
        if level:
            name = importlib.util.resolve_name("." * level + name, names["__package__"])
        return [name + "", *[f"{name}.{member}" for member in members or ()]]
    except (ImportError, ValueError, TypeError, KeyError):
        return []  # the import itself will complain


def _as_machinery(function: Any) -> Any:
    """A warning's stack level and a traceback both pass over the frames of this file name."""
    function.__code__ = function.__code__.replace(co_filename="<frozen importlib._bootstrap>")
    return function
