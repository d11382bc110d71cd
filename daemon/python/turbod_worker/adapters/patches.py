"""Patches of a library that step aside, even in mid-task, when the library is not as they assume."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable, Iterator

from .. import events

_NOT_RUN = object()


class Original:
    """One call of a patched function, as its caller made it. Calling this runs the library's code."""

    def __init__(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.function = function
        self._args, self._kwargs = args, kwargs
        self._result: Any = _NOT_RUN
        self.failure: Exception | None = None

    def __call__(self) -> Any:
        return self.instead(*self._args, **self._kwargs)

    def instead(self, /, *args: Any, **kwargs: Any) -> Any:
        """Run the library's code with other arguments, in place of the caller's."""
        self._result, self.failure = _NOT_RUN, None
        self._result = self.step(self.function, *args, **kwargs)
        return self._result

    def step(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Do a part of the library's work. Its exception is the caller's, and no fault of the patch."""
        try:
            return function(*args, **kwargs)
        except Exception as error:
            self.failure = error
            raise

    def outcome(self) -> Any:
        """Return or raise what the library's code did. Run it only if it has not run."""
        if self._result is not _NOT_RUN:
            return self._result
        if self.failure is not None:
            raise self.failure
        return self()


class Patches:
    """Patches that rely on each other. After the first fault of any, all run the library's code."""

    def __init__(self, purpose: str) -> None:
        self._purpose = purpose  # completes "stopped keeping ..."
        self.broken = False

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        """Take any exception from the block for a fault of the patches."""
        try:
            yield
        except Exception as error:
            self._give_up(error)

    def wrap(self, owner: Any, name: str, replacement: Callable[..., Any]) -> None:
        """Have owner.name call replacement, with an Original and then the caller's arguments."""
        function = getattr(owner, name)

        @functools.wraps(function, updated=())
        def patched(*args: Any, **kwargs: Any) -> Any:
            if self.broken:
                return function(*args, **kwargs)
            original = Original(function, args, kwargs)
            try:
                return replacement(original, *args, **kwargs)
            except Exception as error:
                if error is original.failure:
                    raise
                self._give_up(error)
            return original.outcome()

        setattr(owner, name, patched)

    def _give_up(self, error: Exception) -> None:
        self.broken = True
        reason = f"stopped keeping {self._purpose}: {events.describe(error)}"
        events.degraded("adapter_patch", reason)
