"""Keeps forks of one zygote from drawing the same random numbers, unless the code asked for that.

Python reseeds only the global generator in a fork, and does so even if it had a fixed seed.
"""

from __future__ import annotations

import functools
import random
import sys
import weakref
from typing import Any, Callable

_seed = random.Random.seed
_global: random.Random = random.seed.__self__  # type: ignore[attr-defined]
_from_entropy: weakref.WeakValueDictionary[int, random.Random] = weakref.WeakValueDictionary()
_marked: object = None  # the global generator's state before anything was drawn from it


@functools.wraps(_seed)
def _noting_seed(self: random.Random, a: Any = None, version: int = 2) -> None:
    if a is None:
        _from_entropy[id(self)] = self
    else:
        _from_entropy.pop(id(self), None)
    _seed(self, a, version)
    if self is _global:
        mark()


def mark() -> None:
    global _marked
    _marked = _global.getstate()


def drawn() -> bool:
    """Report whether the global generator has given a value since mark() that would differ in another run."""
    return id(_global) in _from_entropy and _global.getstate() != _marked


def track() -> None:
    """From now on, note which generators are seeded from the system's entropy."""
    random.Random.seed = _noting_seed  # type: ignore[method-assign]
    random.seed = _global.seed
    random.seed()


def for_forks() -> Callable[[], None]:
    """Call in a zygote. Each of its forks calls the result."""
    fixed = None if id(_global) in _from_entropy else _global.getstate()
    others = [weakref.ref(each) for each in _from_entropy.values() if each is not _global]

    def renew() -> None:
        for reference in others:
            generator = reference()
            if generator is not None:
                _seed(generator)
        if fixed is not None:
            _global.setstate(fixed)
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed()

    return renew
