"""Spares a task that deprecates something, as each empty loop does, a walk of the whole stack."""

from __future__ import annotations

from ..core import callers
from ..core.templates import TAGGED
from .unit import Services, Speedup


class QuickCallers(Speedup):
    name = "callers"
    needs = (callers.SEARCH,)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        if TAGGED:
            callers.hasten()
