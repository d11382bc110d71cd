"""Lets a spare worker take its page faults while nobody waits.

Most of a short forked call is the kernel copying the thousand pages that Python writes to. Forks
of one zygote share their addresses, so the first call notes its pages, and later spares fault
those in ahead of time. That changes no byte of memory, so a wrong list costs only time.
"""

from __future__ import annotations

import array
import functools
import mmap
import select
from typing import Iterator

from .. import events, native
from ..channel import Channel

_POPULATE_READ, _POPULATE_WRITE = 22, 23  # madvise, from Linux 5.14
_PRESENT, _EXCLUSIVE = 0x80, 0x01  # in the top byte of a pagemap entry
_FAILED = 1  # no count of words, which come in threes
_MAX_RUNS = 4096
_MAX_PAGES = 4096  # each costs an idle spare its own copy
_MAX_REGION = 256 << 20


class PageList:
    """Made in a zygote, and shared with its forks: a count, then (address, length, advice) runs."""

    def __init__(self) -> None:
        self._words = memoryview(mmap.mmap(-1, 8 * (1 + 3 * _MAX_RUNS))).cast("Q")

    def record(self) -> None:
        if self._words[0]:
            return
        try:
            runs = array.array("Q")
            for run in list(_touched())[:_MAX_RUNS]:
                runs.extend(run)
            self._words[1 : 1 + len(runs)] = memoryview(runs)
            self._words[0] = len(runs)
        except (OSError, ValueError):
            self._words[1], self._words[0] = 0, _FAILED  # the next spare says so

    def fault_in(self, channel: Channel) -> None:
        """Stop early if a call arrives."""
        if self._words[0] == _FAILED:
            if not self._words[1]:
                self._words[1] = 1
                events.degraded("no_prefault", "spare workers cannot read /proc/self/pagemap")
            return
        words = self._words[1 : 1 + self._words[0]].tolist()
        for i in range(0, len(words), 3):
            if i % 96 == 0 and select.select([channel], [], [], 0)[0]:
                return
            native.advise(*words[i : i + 3])


def _touched() -> Iterator[tuple[int, int, int]]:
    budget = _MAX_PAGES
    with open("/proc/self/maps", "rb") as maps, open("/proc/self/pagemap", "rb", 0) as pagemap:
        for span, mode, *_ in map(bytes.split, maps.readlines()):
            start, end = (int(address, 16) for address in span.split(b"-"))
            if mode not in (b"rw-p", b"r--p", b"r-xp") or end - start > _MAX_REGION or end >> 60:
                continue
            writable = mode == b"rw-p"
            wanted = _PRESENT | _EXCLUSIVE if writable else _PRESENT
            pagemap.seek(start // mmap.PAGESIZE * 8)
            flags = pagemap.read((end - start) // mmap.PAGESIZE * 8)[7::8]
            marks = flags.translate(_marking(wanted)) + b"\0"
            first = marks.find(1)
            while first >= 0:
                count = marks.find(0, first) - first
                if not writable or count <= budget:
                    budget -= count * writable
                    advice = _POPULATE_WRITE if writable else _POPULATE_READ
                    yield start + first * mmap.PAGESIZE, count * mmap.PAGESIZE, advice
                first = marks.find(1, first + count)


@functools.lru_cache(maxsize=None)
def _marking(wanted: int) -> bytes:
    return bytes(byte & wanted == wanted for byte in range(256))
