"""From core 2.19 the ssh plugin makes a parser in each task and runs it four times, to look for -t."""

from __future__ import annotations

import argparse
import functools
from types import SimpleNamespace
from typing import Any

from .gate import RELEASE, Feature, has

EXISTS = RELEASE >= (2, 19)
CHECK = Feature(
    "the quick check for a terminal",
    has("PLUGIN:Connection._is_tty_requested", "self", since=19),
    read_source=True,
)


def hasten(kind: Any) -> None:
    check = kind._is_tty_requested

    @functools.wraps(check)
    def _is_tty_requested(self: Any) -> bool:
        given = [
            self.get_option(name) or ""
            for name in ("ssh_args", "ssh_common_args", "ssh_extra_args")
        ]
        text = " ".join(given).lower()
        is_plain = type(self) is kind and not any(part in text for part in ("tty", '"', "'", "\\"))
        return (
            False if is_plain and "-t" not in [word[:2] for word in text.split()] else check(self)
        )

    kind._is_tty_requested = _is_tty_requested
    names = check.__globals__
    if names.get("argparse") is argparse:
        names["argparse"] = SimpleNamespace(**{**vars(argparse), "ArgumentParser": _LazyParser})


class _LazyParser:
    """Each task makes a parser for that check, which then seldom needs it."""

    def __init__(self, **options: Any) -> None:
        self._options = options
        self._arguments: list[tuple[tuple[str, ...], dict[str, Any]]] = []

    def add_argument(self, *names: str, **options: Any) -> None:
        self._arguments.append((names, options))

    def __getattr__(self, name: str) -> Any:
        parser = argparse.ArgumentParser(**self._options)
        for names, options in self._arguments:
            parser.add_argument(*names, **options)
        return getattr(parser, name)
