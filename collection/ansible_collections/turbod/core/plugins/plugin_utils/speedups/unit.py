"""What a speed-up is. To add one, subclass Speedup and list it in __init__.py."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from ..core import process
from ..core.gate import Feature
from ..store import HISTORY, Store, key_of
from .background import Background, Mailbox


@dataclass(eq=False)
class Services:
    """What all units share."""

    store: Store
    background: Background
    from_forks: Mailbox
    finishing: bool = False  # no task is to come


class LocalCall(NamedTuple):
    """Where a module's call goes: all that selects a base."""

    python: str
    variables: dict[str, str]  # what the task adds to the environment
    cwd: str


class Speedup:
    """Making one installs it, in the main process. Each task's fork then has a copy."""

    name: ClassVar[str]
    needs: ClassVar[tuple[Feature, ...]] = ()
    needs_linux: ClassVar[bool] = False

    def __init__(self, services: Services) -> None:
        self.services = services

    def play_starts(self, play: Any) -> None:
        """Is called again for each batch of its hosts."""

    def task_starts(self, task: Any) -> None:
        """Ansible forks just after this."""

    def task_forked(self) -> None:
        """Runs in a task's fork, as do the next two."""

    def call_starts(self, call: LocalCall, told: dict[str, str]) -> None:
        """The hook is about to start a local client, and will add `told` to its briefing."""

    def task_ends(self) -> None:
        pass

    def hear(self, *message: Any) -> None:
        """Receives what a fork has told, before the next task starts."""

    def finish(self) -> None:
        pass

    def tell(self, *message: Any) -> None:
        """Sends plain data from a fork to this unit in the main process. It may get lost."""
        self.services.from_forks.send(self.name, *message)

    def recall(self) -> Any:
        """Returns what the last run of this playbook or ad hoc command had this unit remember."""
        return self.services.store.read_json(HISTORY, self._history_key())

    def remember(self, history: object) -> None:
        if history != (self.recall() or type(history)()):
            self.services.store.write_json(HISTORY, self._history_key(), history)

    def _history_key(self) -> str:
        module, arguments = process.option("module_name"), process.option("args") or ()
        command = (module, arguments) if module else [os.path.abspath(path) for path in arguments]
        return key_of(self.name, sys.executable, command)
