"""Checks that ansible-core has the private names that a feature needs, in the shapes that we know."""

from __future__ import annotations

import functools
import importlib
import inspect
import re
import sys
from types import CodeType
from typing import Any, Iterator, NamedTuple

from ansible.release import __version__

RELEASE = tuple(map(int, re.findall(r"\d+", __version__)[:2]))
_OLDEST, _NEWEST = (2, 13), (2, 22)  # the releases whose source we have read


class Need(NamedTuple):
    """A path is MODULE:ATTRIBUTES. PLUGIN stands for the module of the plugin that is being loaded."""

    path: str
    parameters: str | None
    mentions: list[str]
    since: int
    until: int

    def applies(self) -> bool:
        return (2, self.since) <= RELEASE and (not self.until or RELEASE <= (2, self.until))


def has(path: str, parameters: str | None = None, since: int = 0, until: int = 0) -> Need:
    """Parameters are a function's first ones. Any others have defaults, unless ... ends the list."""
    return Need(path, parameters, [], since, until)


def uses(path: str, names: str, since: int = 0, until: int = 0) -> Need:
    """For attributes that only instances have: a function of core's sets or reads them."""
    return Need(path, None, names.split(), since, until)


def module(name: str) -> Any:
    """Imports a module that a feature needs. Its absence is for the gate to report."""
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


class Feature:
    """read_source is for one whose exactness rests on more than names: a later release lacks it."""

    def __init__(self, name: str, *needs: Need, read_source: bool = False) -> None:
        self.name, self._read_source = name, read_source
        self.needs = [need for need in needs if need.applies()]

    @functools.lru_cache(maxsize=None)  # noqa: B019 - features last as long as the process
    def problem(self, plugin: type | None = None) -> str:
        """Returns "" if the feature may be used."""
        if self._read_source and not _OLDEST <= RELEASE <= _NEWEST:
            return f"ansible-core {__version__} is unknown"
        for need in self.needs:
            try:
                changed = next(_changes(need, plugin), "")
            except Exception:
                changed = need.path.partition(":")[2]
            if changed:
                return f"ansible-core {__version__} has changed {changed}"
        return ""


def _changes(need: Need, plugin: type | None) -> Iterator[str]:
    module, _, attributes = need.path.partition(":")
    first, *rest = attributes.split(".")
    found: Any
    if module != "PLUGIN":
        found = getattr(importlib.import_module(module), first)
    elif plugin and first == plugin.__name__:  # its module does not hold it yet
        found = plugin
    else:
        found = getattr(sys.modules[plugin.__module__], first)
    found = functools.reduce(getattr, rest, found)
    if need.parameters is not None and not _takes(found, need.parameters.split()):
        yield attributes
    if need.mentions:
        known = set(_names_in(inspect.unwrap(found).__code__))
        yield from (name for name in need.mentions if name not in known)


def _takes(function: Any, names: list[str]) -> bool:
    first = [name for name in names if name != "..."]
    parameters = list(inspect.signature(function).parameters.values())
    return [each.name for each in parameters[: len(first)]] == first and (
        "..." in names
        or all(
            each.default is not each.empty or each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
            for each in parameters[len(first) :]
        )
    )


def _names_in(code: CodeType) -> Iterator[object]:
    yield from code.co_names
    for constant in code.co_consts:
        yield from _names_in(constant) if isinstance(constant, CodeType) else [constant]
