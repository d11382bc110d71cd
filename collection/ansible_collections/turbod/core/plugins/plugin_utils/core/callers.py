"""From core 2.19 a deprecation reads the source of every frame on the stack, to name one's file."""

from __future__ import annotations

import inspect
import sys
from types import FrameType, SimpleNamespace
from typing import Iterator

from .gate import Feature, module, uses

_STACK = "ansible.module_utils._internal._stack"
SEARCH = Feature(
    "the quick search for a caller",
    uses(f"{_STACK}:iter_stack", "_inspect", since=19),
)


def _frames(frame: FrameType | None) -> Iterator[inspect.FrameInfo]:
    while frame:
        yield inspect.FrameInfo(frame, *inspect.getframeinfo(frame, context=0))
        frame = frame.f_back


def hasten() -> None:
    """Core reads only a frame and its file, and stops at the first that is not its own plumbing."""
    module(_STACK)._inspect = SimpleNamespace(stack=lambda: _frames(sys._getframe(1)))
