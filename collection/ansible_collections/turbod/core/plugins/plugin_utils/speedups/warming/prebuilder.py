"""A fork of the controller that builds payloads before their tasks, and asks for their warm-ups.

It only fills caches whose users check them, so it can be late, wrong or killed at any time.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
from typing import Iterable

from ...client import run
from ...core import builder
from ...store import Store, key_of
from ..background import Mailbox
from ..unit import LocalCall
from . import warm_up
from .plan import UNKNOWN_PLACE, Step

_BUILD_TIMEOUT = 20  # seconds; a task may be waiting for the same payload
_DESTINATION_TIMEOUT = 10  # seconds
_MAX_STEPS = 200
_MAX_TEMPLATES = 32  # a daemon keeps 96

# The first item of each message.
STOP, CALLED = range(2)


class Prebuilder:
    """Takes the steps in order. It warms one once it knows where such a task's calls go."""

    def __init__(self, store: Store, destinations: dict[int, LocalCall]) -> None:
        self._store = store
        self._new: set[Step] = set()  # those not yet built
        self._steps: dict[Step, None] = {}  # in order; those with something left to do
        self._payloads: dict[tuple[str, tuple[str, ...]], builder.Built | None] = {}
        self._templates = 0
        self.destinations = destinations  # by place

    def add(self, steps: Iterable[Step]) -> None:
        with contextlib.suppress(Exception):
            for step in steps:
                if len(self._steps) < _MAX_STEPS:
                    self._steps[step] = None
                    self._new.add(step)

    def run(self, mailbox: Mailbox | None) -> None:
        while self._steps and (mailbox is None or self._read(mailbox)):
            step = next(filter(self._can_advance, self._steps), None)
            if step is not None:
                (self._prepare if step in self._new else self._warm)(step)
            elif not (mailbox and select.select([mailbox.reader], [], [], _DESTINATION_TIMEOUT)[0]):
                return

    def _read(self, mailbox: Mailbox) -> bool:
        for kind, *rest in mailbox.receive():
            if kind == STOP:
                return False
            self.destinations[rest[0]] = LocalCall(*rest[1])
        return True

    def _can_advance(self, step: Step) -> bool:
        return step in self._new or step.place in self.destinations

    def _warmable(self, step: Step) -> builder.Built | None:
        """Warming runs a module's imports and keeps a Python, so its task must be sure to come."""
        wanted = step.certain and step.place != UNKNOWN_PLACE and self._templates < _MAX_TEMPLATES
        return self._payloads[step[:2]] if wanted and not run.PORTABLE else None

    def _prepare(self, step: Step) -> None:
        self._new.remove(step)
        if step[:2] not in self._payloads:
            self._payloads[step[:2]] = _build(step)
        if not self._warmable(step):
            del self._steps[step]

    def _warm(self, step: Step) -> None:
        del self._steps[step]
        built, destination = self._warmable(step), self.destinations[step.place]
        if not built:
            return
        where = builder.module_utils_paths(), destination.python, destination.variables
        if self._store.claim(key_of(built.path, where)):
            self._templates += 1
            warm_up.request(self._store, destination, built)


def _build(step: Step) -> builder.Built | None:
    signal.alarm(_BUILD_TIMEOUT)
    try:
        path = builder.find_module(step.module, step.collections)
        return builder.build_payload(step.module, path) if path and os.path.isfile(path) else None
    except Exception:  # the task will meet it too, and say so
        return None
    finally:
        signal.alarm(0)
