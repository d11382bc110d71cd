"""Spares each task and expression most of its work on the variables that it does not use."""

from __future__ import annotations

from ..core import variables
from ..core.templates import TAGGED
from .unit import Services, Speedup


class QuickFacts(Speedup):
    name = "facts"
    needs = (variables.FACTS,)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        variables.hasten_copies()
        variables.hasten_tags()


class FewWrappers(Speedup):
    name = "wrappers"
    needs = (variables.WRAPPERS,)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        if TAGGED:
            variables.wrap_on_demand()
            variables.pass_plain_values()
