"""Modules and lookups written for cloud.common's turbo mode. Their authors expect state to last."""

from __future__ import annotations

import importlib
import sys

from .. import event_loop
from ..call.importer import IMPORTER
from ..payload import TURBO_MODULE, Payload, is_payload_code
from ..resident import turbo_mode
from ..warm import inputs
from .base import Adapter


class TurboModules(Adapter):
    @classmethod
    def recognises(cls, payload: Payload) -> bool:
        return payload.holds(TURBO_MODULE)

    def before_call(self, payload: Payload) -> None:
        turbo_mode.resident = True

    def after_call(self) -> None:
        event_loop.settle()

    def wants_worker(self) -> bool:
        return turbo_mode.in_use()


class TurboLookups(Adapter):
    """The payload holds only a runner. Ansible and the collection come from the controller's disk."""

    @classmethod
    def recognises(cls, payload: Payload) -> bool:
        return bool(payload.lookup_root)

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def before_call(self, payload: Payload) -> None:
        # Now, so that the collection's own adapter imports the very helpers that the lookup will.
        importlib.import_module(payload.fqn.rpartition(".")[0]).load_collections()
        event_loop.lend()

    def after_call(self) -> None:
        event_loop.settle()
        for name in sys.modules.keys() - self._seen:
            self._seen.add(name)
            path = getattr(sys.modules[name], "__file__", "") if is_payload_code(name) else ""
            if path and path.endswith(".py") and not path.startswith(IMPORTER.root):
                inputs.note(path)  # an edit retires the worker
