"""Keeps the first payload that a command warms, for `turbod run` to warm while Ansible next starts.

controller/opening.go reads it. The payload has no arguments, and no task ever runs it.
"""

from __future__ import annotations

import json
import os
import sys

from ...core import builder
from ..store import OPENINGS, Store

_CLOCK_STEP_NS = 20 * 10**6  # a file's change time can lag by this much


def keep(store: Store, key: str, python: str, cwd: str, built: builder.Built) -> None:
    if not key or not store.claim(key):
        return
    # Building loaded every collection that the payload draws on.
    loaded = [name.split(".", 1)[1] for name in list(sys.modules) if _is_collection(name)]
    helpers = [found[0] for found in map(builder.collection_helpers, loaded) if found]
    sources = [built.path, *builder.helper_paths(), *filter(os.path.isdir, helpers)]
    record = {"python": python, "cwd": cwd, "sources": sources, "made": built.at - _CLOCK_STEP_NS}
    store.write(OPENINGS, key, json.dumps(record).encode() + b"\n" + built.payload)


def _is_collection(name: str) -> bool:
    return name.startswith("ansible_collections.") and name.count(".") == 2
