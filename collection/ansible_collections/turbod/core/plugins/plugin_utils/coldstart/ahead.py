"""A process beside the controller that builds payloads and warms templates before their tasks.

It only fills caches whose users check them, so it can be late, wrong or killed at any time.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import tempfile
from typing import Any, Callable, Iterable, NamedTuple

from . import core, plan
from .background import Mailbox
from .plan import Step
from .store import Store, key_of

_BUILD_TIMEOUT = 20  # seconds; a task may be waiting for the same payload
_IDLE_TIMEOUT = 30  # seconds
_MAX_MODULES = 200
_MAX_TEMPLATES = 32  # a daemon keeps 48

# The first item of each message.
STOP, CALLED, INCLUDED = range(3)


class Destination(NamedTuple):
    """Where a module's call goes: all that selects a base."""

    python: str
    variables: dict[str, str]  # what the task adds to the environment
    cwd: str


Offer = Callable[[Destination, bytes], bool]


class Worker:
    """Takes the steps in order. It warms one once it knows where such a task's calls go."""

    def __init__(self, store: Store, mailbox: Mailbox, offer: Offer, play: Any) -> None:
        self._store, self._mailbox, self._offer, self._play = store, mailbox, offer, play
        self._steps: dict[Step, None] = {}  # in order; those not yet warmed
        self._payloads: dict[tuple[str, tuple[str, ...]], tuple[str, bytes]] = {}
        self._templates = 0
        self.destinations: dict[int, Destination] = {}  # by place

    def add(self, steps: Iterable[Step]) -> None:
        with contextlib.suppress(Exception):
            for step in steps:
                if len(self._steps) < _MAX_MODULES:
                    self._steps[step] = None

    def run(self) -> None:
        core.separate_from_tasks(tempfile.mkdtemp(dir=core.run_directory()))
        while self._read_messages():
            step = next(filter(self._has_work, self._steps), None)
            if step is None:
                if not select.select([self._mailbox.reader], [], [], _IDLE_TIMEOUT)[0]:
                    return
            elif step[:2] not in self._payloads:
                self._payloads[step[:2]] = _build(step)
            else:
                del self._steps[step]
                self._warm(step)

    def _read_messages(self) -> bool:
        for kind, *rest in self._mailbox.receive():
            if kind == STOP:
                return False
            if kind == CALLED:
                self.destinations[rest[0]] = Destination(*rest[1])
            elif kind == INCLUDED:
                later, self._steps = self._steps, {}
                self.add(plan.of_file(rest[0], Step(*rest[1]), self._play))
                self.add(later)
        return True

    def _has_work(self, step: Step) -> bool:
        return step[:2] not in self._payloads or step.place in self.destinations

    def _warm(self, step: Step) -> None:
        path, payload = self._payloads[step[:2]]
        # Warming runs a module's imports. For core's own, those are only core's helpers.
        if not payload or not (step.certain or core.is_core_module(path)):
            return
        destination = self.destinations[step.place]
        if self._templates >= _MAX_TEMPLATES:
            return
        # The last play's worker may still be warming an SDK, which must not be imported twice at once.
        with self._store.lock("offer"):
            if self._store.claim(key_of(path, destination[:2])):
                self._templates += 1
                if not self._offer(destination, payload):
                    self._templates = _MAX_TEMPLATES  # the task will find out why


def _build(step: Step) -> tuple[str, bytes]:
    signal.alarm(_BUILD_TIMEOUT)
    try:
        path = core.find_module(step.module, step.collections)
        payload = core.build_payload(step.module, path) if path and os.path.isfile(path) else b""
        return path or "", payload if b"_ANSIBALLZ_WRAPPER = True" in payload[:4096] else b""
    except Exception:  # the task will meet it too, and say so
        return "", b""
    finally:
        signal.alarm(0)
