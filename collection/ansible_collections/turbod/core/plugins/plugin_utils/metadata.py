"""Keeps each collection's parsed runtime.yml. The key is its text."""

from __future__ import annotations

import contextlib
import hashlib
import marshal
import sys
from typing import Any, Callable

from ansible.release import __version__

from .core import metadata
from .store import BYTECODE, Store, key_of

_MIN_SIZE = 1024  # smaller files are parsed as fast as they would load


def keep(store: Store) -> None:
    def parse_once(text: Any, parse: Callable[[], Any]) -> Any:
        if not isinstance(text, bytes) or len(text) < _MIN_SIZE:
            return parse()
        key = key_of(sys.version, __version__, hashlib.sha256(text).hexdigest())
        kept = store.read(BYTECODE, key)
        if kept is not None:
            return marshal.loads(kept)
        parsed = parse()
        with contextlib.suppress(ValueError):  # older releases parse dates, which marshal lacks
            store.write(BYTECODE, key, marshal.dumps(parsed))
        return parsed

    metadata.set_parser(parse_once)
