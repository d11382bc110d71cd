"""Keeps the costly part of a module's payload, the zip of its module_utils, from run to run.

Ansible still finds and reads the module, and makes the payload. At the moment when it would gather
them, it is given those of an earlier build instead, if all that that build could have
looked at is unchanged: every file on the module_utils path and, for each collection that it asked
about, its place, its redirects and every file in its module_utils. A build that warned is not kept.
"""

from __future__ import annotations

import contextlib
import hashlib
import importlib.machinery
import io
import json
import re
import sys
import zipfile
from typing import Any

from ansible.release import __version__

from ...core import builder, process
from ...shared import stamps
from ...store import PAYLOADS, Store, key_of
from ..unit import Services, Speedup
from .outlines import Outlines

# The files that the stamps cover.
_COVERED = re.compile(
    r"ansible/(__init__\.py|module_utils/.*)"
    r"|ansible_collections/(?!ansible/builtin/)([^/]+/[^/]+/plugins/module_utils/.*"
    r"|([^/]+/([^/]+/(plugins/)?)?)?__init__\.py)"
)
_NEVER = 100  # a verbosity


class KeptPayloads(Speedup):
    name = "payloads"
    needs = (builder.BUILDER,)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        builder.wrap_module_utils_search(lambda search: _gather(services.store, search))


def _collection_stamp(name: str) -> str:
    found = builder.collection_module_utils(name)
    return key_of(found, stamps.of_trees([found[0]])) if found else "absent"


def _gather(store: Store, search: builder.ModuleUtilsSearch) -> Any:
    try:
        paths = builder.module_utils_paths()
        own_stamp = stamps.of_trees(paths)
    except OSError:
        return search.run(search.archive)
    key = key_of(
        sys.version,
        __version__,
        stamps.of_file(builder.source_file()),
        paths,
        search.python_name,
        hashlib.sha256(search.source).hexdigest(),
        search.archive.compression,
    )
    with store.lock(key):
        zipped = _valid_zip(store.read(PAYLOADS, key), own_stamp)
        if zipped is not None:
            result = builder.plain_search_result()
        else:
            build = _Build(store, search)
            result, zipped = build.run()
            if build.keepable and result == builder.plain_search_result():
                record = [own_stamp, build.speaks_at, list(build.collections.items())]
                store.write(PAYLOADS, key, json.dumps(record).encode() + b"\n" + zipped)
    _fill(search.archive, zipped)
    return result


def _valid_zip(entry: bytes | None, own_stamp: str) -> bytes | None:
    if entry is None:
        return None
    record, _, zipped = entry.partition(b"\n")
    kept_stamp, speaks_at, collections = json.loads(record)
    if kept_stamp != own_stamp or process.verbosity() >= speaks_at:
        return None
    # Loading a collection may warn. In the build's own order, and stopping at the first
    # difference, this loads only those that a build would load now.
    with contextlib.suppress(Exception):  # the build then meets the same error
        if all(_collection_stamp(name) == stamp for name, stamp in collections):
            return zipped
    return None


def _fill(archive: zipfile.ZipFile, zipped: bytes) -> None:
    """Leaves Ansible's empty archive as if it had written the files, without compressing again."""
    buffer: Any = archive.fp
    buffer.write(zipped)
    zipfile.ZipFile.__init__(archive, buffer, "a", archive.compression)


class _Build:
    """One run of Ansible's own search, and what it looked at."""

    def __init__(self, store: Store, search: builder.ModuleUtilsSearch) -> None:
        self._search = search
        self._outlines = Outlines(store)
        self.keepable = True
        self.speaks_at = _NEVER
        self.collections: dict[str, str] = {}

    def run(self) -> tuple[Any, bytes]:
        importlib.machinery.PathFinder.invalidate_caches()  # they may be older than the stamp
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", self._search.archive.compression) as archive:
            with builder.watching_builder(
                self._outlines.compile, self._asked_about, self._displayed
            ):
                result = self._search.run(archive)
        self._outlines.save()
        if not (self._outlines.ordinary and all(map(_COVERED.fullmatch, archive.namelist()))):
            self.keepable = False
        return result, buffer.getvalue()

    def _asked_about(self, collection: str) -> None:
        if collection not in self.collections:
            try:
                self.collections[collection] = _collection_stamp(collection)
            except Exception:
                self.collections[collection], self.keepable = "", False

    def _displayed(self, method: str) -> None:
        if method.strip("v"):
            self.keepable = False
        else:
            self.speaks_at = min(self.speaks_at, len(method))
