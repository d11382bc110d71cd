"""A play's modules that are still to be announced to each remote host's daemons.

Workers append a line for each to a list, and each host's tasks take the lines in turn.
"""

from __future__ import annotations

import contextlib
import itertools
import os

from .store import Store, key_of

_PER_CALL = 3  # a daemon warms about so many in the time of one task


class Upcoming:
    """Each play has its own, with a list for each place and collection."""

    def __init__(self, store: Store) -> None:
        self._store, self._name = store, os.urandom(8).hex()

    def _path(self, place: int, collection: str) -> str:
        return f"{self._store.run_dir}/{key_of(self._name, place, collection)}.upcoming"

    def add(self, place: int, collection: str, module_path: str, line: bytes) -> None:
        path = self._path(place, collection)
        if self._store.claim(key_of(path, module_path)):
            with contextlib.suppress(OSError), open(path, "ab", buffering=0) as lines:
                lines.write(line)

    def take(self, place: int, collection: str, host: bytes) -> list[bytes]:
        """Returns the next few lines that host has not had."""
        path = self._path(place, collection)
        with contextlib.suppress(OSError), open(path, "rb") as lines:
            with open(f"{path}.{host.hex()}", "ab", buffering=0) as mark:  # its size is the offset
                lines.seek(mark.tell())
                taken = [line for line in itertools.islice(lines, _PER_CALL) if line[-1:] == b"\n"]
                if taken:
                    os.ftruncate(mark.fileno(), mark.tell() + sum(map(len, taken)))
                return taken
        return []
