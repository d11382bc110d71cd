"""Spares each task most of the time that reading and copying its keywords takes."""

from __future__ import annotations

from ..core import keywords
from ..core.templates import TAGGED
from .unit import Services, Speedup


class QuickKeywords(Speedup):
    name = "keywords"
    needs = (keywords.KEYWORDS,)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        if TAGGED:
            keywords.hasten()
