"""The allow-list of collections that run resident, one adapter each."""

from __future__ import annotations

import contextlib
import functools
from typing import Iterator

from .. import events, own_code
from ..payload import Payload
from .base import Adapter

# Each adapter's file and class, and the collections whose code it looks for. Compiling them all
# would delay every first task, so one is loaded only for a payload that has such code.
# before_call runs in this order. A lookup's helpers cannot be imported until TurboLookups has run.
ADAPTERS = (
    ("cloud_common", "TurboLookups", "cloud.common"),
    ("cloud_common", "TurboModules", "cloud.common"),
    ("aws", "Aws", "amazon.aws"),
    ("kubernetes_core", "KubernetesCore", "kubernetes.core"),
    ("openstack_cloud", "OpenstackCloud", "openstack.cloud"),
    ("pyvmomi", "Pyvmomi", "community.vmware vmware.vmware"),
    ("vmware_rest", "VmwareRest", "vmware.vmware_rest"),
    ("vmware_rest_aiohttp", "VmwareRestAiohttp", "vmware.vmware_rest"),
)


@functools.lru_cache(maxsize=32)
def _recognising(payload: Payload) -> list[type[Adapter]]:
    held = payload.collections()
    candidates = [
        getattr(own_code.load(f"{__name__}.{file}"), name)
        for file, name, collections in ADAPTERS
        if payload.lookup_root or not held.isdisjoint(collections.split())
    ]
    return [adapter for adapter in candidates if adapter.recognises(payload)]


def keeps_sessions(payload: Payload) -> bool:
    return bool(_recognising(payload))


def preload(payload: Payload) -> None:
    for adapter in _recognising(payload):
        with Trouble().catching(adapter):
            adapter.preload(payload)


def call_hooks(payload: Payload) -> tuple[str, ...]:
    return tuple(package for adapter in _recognising(payload) for package in adapter.call_hooks)


class Trouble:
    """Why the worker should retire after this call; empty if it need not."""

    reason = ""

    @contextlib.contextmanager
    def catching(self, adapter: type[Adapter]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.reason = f"the {adapter.__name__} adapter raised {events.describe(error)}"
            events.degraded("adapter_failed", self.reason)


class Active:
    """The adapters that one resident worker has needed so far."""

    def __init__(self) -> None:
        self._made: dict[type[Adapter], Adapter] = {}
        self._eras: dict[Adapter, str] = {}  # in which each made its logins; see protocol.Call

    def doubt_logins(self) -> None:
        self._eras.clear()

    @contextlib.contextmanager
    def around(self, payload: Payload, forced: bool, era: str) -> Iterator[Trouble]:
        trouble = Trouble()
        for kind in _recognising(payload):
            if kind not in self._made:
                self._made[kind] = kind()
        adapters = [self._made[kind] for kind in _recognising(payload)]
        for adapter in adapters:
            with trouble.catching(type(adapter)):
                adapter.before_call(payload)
                if self._eras.get(adapter) != era:
                    adapter.forget_logins()
                    self._eras[adapter] = era
        yield trouble
        for adapter in reversed(adapters):
            with trouble.catching(type(adapter)):
                adapter.after_call()
        if not forced and not any(adapter.wants_worker() for adapter in adapters):
            trouble.reason = "its module did not use turbo mode"

    def close(self) -> None:
        for adapter in reversed(self._made.values()):
            with Trouble().catching(type(adapter)):
                adapter.close()
