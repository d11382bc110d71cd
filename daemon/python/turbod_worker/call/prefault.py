"""Lets a spare worker take its page faults while nobody waits.

Most of a short forked call is the kernel copying the thousand pages that Python writes to. Forks
of one zygote share their addresses, so the second call notes its pages, and later spares fault
those in ahead of time. That changes no byte of memory, so a wrong list costs only time.
"""

from __future__ import annotations

import array
import functools
import mmap
import os
import select
from typing import Iterator

from .. import events, native
from ..channel import Channel

_POPULATE_READ, _POPULATE_WRITE = 22, 23  # madvise, from Linux 5.14
_PRESENT, _EXCLUSIVE = 0x80, 0x01  # in the top byte of a pagemap entry
_FAILED = 1  # no count of words, which come in threes
_MAX_RUNS = 4096
_BATCH = 3 * 48  # words between two looks for a call
_MAX_PAGES = 4096  # each costs an idle spare its own copy
_MAX_REGION = 256 << 20


class PageList:
    """Made in a zygote, and shared with its forks: a count, then (address, length, advice) runs.

    The last word says that a call has ended.
    """

    def __init__(self) -> None:
        self._words = memoryview(mmap.mmap(-1, 8 * (2 + 3 * _MAX_RUNS))).cast("Q")

    def record(self) -> None:
        if self._words[0]:
            return
        if not self._words[-1]:  # most templates serve one call, and never have a spare
            self._words[-1] = 1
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
        words = self._words[1 : 1 + self._words[0]]
        for i in range(0, len(words), _BATCH):
            if select.select([channel], [], [], 0)[0]:
                return
            native.advise(*(words[i + part : i + _BATCH : 3] for part in range(3)))


def _touched() -> Iterator[tuple[int, int, int]]:
    budget = _MAX_PAGES
    for start, writable, flags in _regions():
        wanted = _PRESENT | _EXCLUSIVE if writable else _PRESENT
        marks = flags.translate(_marking(wanted)) + b"\0"
        first = marks.find(1)
        while first >= 0:
            count = marks.find(0, first) - first
            if not writable or count <= budget:
                budget -= count * writable
                advice = _POPULATE_WRITE if writable else _POPULATE_READ
                yield start + first * mmap.PAGESIZE, count * mmap.PAGESIZE, advice
            first = marks.find(1, first + count)


def _regions() -> list[tuple[int, bool, bytes]]:
    """Each page that this touches before it has looked is one more for every spare."""
    found = []
    with open("/proc/self/maps", "rb", 256) as maps, open("/proc/self/pagemap", "rb", 0) as pagemap:
        for line in maps:
            span, mode, _ = line.split(b" ", 2)
            low, high = span.split(b"-")
            start, end = int(low, 16), int(high, 16)
            if mode in (b"rw-p", b"r--p", b"r-xp") and end - start <= _MAX_REGION and not end >> 60:
                size, offset = (end - start) // mmap.PAGESIZE * 8, start // mmap.PAGESIZE * 8
                flags = os.pread(pagemap.fileno(), size, offset)[7::8]
                found.append((start, mode == b"rw-p", flags))
    return found


@functools.lru_cache(maxsize=None)
def _marking(wanted: int) -> bytes:
    return bytes(byte & wanted == wanted for byte in range(256))
