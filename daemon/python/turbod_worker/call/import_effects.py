"""What importing a payload file does to its task: warnings, deprecations and environment changes.

A resident worker imports a helper once, but every task that uses the helper must see these again.
"""

from __future__ import annotations

import contextlib
import os
import sys
from types import FrameType
from typing import Any, Container, Iterator, NamedTuple

from ..core import notice_stores
from ..payload import is_payload_code
from ..shared.recorder import reads


class _Effects(NamedTuple):
    file: str
    notices: list[list[Any]]  # one list for each of notice_stores()
    environ: dict[bytes, bytes]


_recorded: list[_Effects] = []

# Set when an import inside a function had such an effect: we cannot know which later calls would repeat it.
conditional = False


@contextlib.contextmanager
def recording(file: str) -> Iterator[None]:
    global conditional
    environ = dict(reads.environ)
    with _raised(notice_stores()[0]) as warnings, _raised(notice_stores()[1]) as deprecations:
        yield
    notices = [warnings, deprecations]
    if any(notices) or environ != reads.environ:
        _recorded.append(_Effects(file, notices, dict(reads.environ.items() - environ.items())))
        conditional = conditional or _inside_function()


@contextlib.contextmanager
def _raised(store: Any) -> Iterator[list[Any]]:
    """Collect what the block adds. A dict shows a repeat only by its value, which core never reads."""
    found: list[Any] = []
    if isinstance(store, list):
        count = len(store)
        yield found
        found.extend(store[count:])
        return
    before, untouched = dict(store), object()
    store.update(dict.fromkeys(before, untouched))
    try:
        yield found
    finally:
        found.extend(notice for notice, value in store.items() if value is not untouched)
        store.update({notice: before[notice] for notice in store.keys() - found})


def forget(file: str) -> None:
    _recorded[:] = [effects for effects in _recorded if effects.file != file]


def replay(files: Container[str]) -> None:
    """Repeat the effects of those imported files that the call's payload holds."""
    for effects in _recorded:
        if effects.file not in files:
            continue
        os.environb.update(effects.environ)
        for store, notices in zip(notice_stores(), effects.notices):
            if isinstance(store, dict):
                store.update(dict.fromkeys(notices))
            else:  # an importer's effects include those of what it imported
                store.extend([notice for notice in notices if notice not in store])


def _inside_function() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        name = frame.f_globals.get("__name__", "")
        if frame.f_code.co_name != "<module>" and is_payload_code(name):
            return True
        if name == "__main__" or name == "runpy":
            break
        frame = frame.f_back
    return False
