"""Shortens the part of Ansible's start that comes before the hook. TURBO_WITHOUT calls it `start`.

Ansible's imports make no garbage, so the collector rests until they are nearly over. What follows
them is the parsing of core's own runtime.yml, which the cache can spare.
"""

from __future__ import annotations

import contextlib
import gc
import sys

from .client import settings

_LAST_IMPORT = "ansible.vars.manager"
_MANY = 500_000  # objects; the collector still works if that import never comes


class _Watch:
    """An import hook that finds nothing, and leaves at the last import."""

    def __init__(self) -> None:
        self._threshold = gc.get_threshold()

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == _LAST_IMPORT:
            sys.meta_path = [each for each in sys.meta_path if each is not self]
            gc.freeze()
            gc.unfreeze()  # which makes all of them old, with no look at any
            if gc.get_threshold()[0] == _MANY:  # or the user's sitecustomize has set its own
                gc.set_threshold(*self._threshold)
            with contextlib.suppress(Exception):  # the hook meets it too, and reports it
                _keep_metadata()


def install() -> None:
    if not settings.is_off() and "start" not in settings.lookup("TURBO_WITHOUT").split(","):
        sys.meta_path.insert(0, _Watch())
        gc.set_threshold(_MANY)


def _keep_metadata() -> None:
    from . import metadata, store
    from .core.metadata import METADATA

    cache = store.locate(settings.lookup("TURBO_CACHE_DIR"))
    if cache and not METADATA.problem():
        metadata.keep(store.Store(cache, run_dir=cache))  # the run has no directory yet
