"""What the controller has loaded before any task asked for it.

Ansible lists each plugin directory once in a process. A task that writes a plugin must leave it to
be found as it would without us, so a listing that we caused is dropped when its directory changes.
"""

from __future__ import annotations

import contextlib
import os
from typing import Any, Iterator

from ansible.plugins import loader

from ..shared import stamps
from . import gate
from .gate import RELEASE, Feature, has, uses

_LOADER = "ansible.plugins.loader:PluginLoader"
LOADERS = Feature(
    "loading plugins before the fork",
    has(f"{_LOADER}._clear_caches", "self"),
    uses(f"{_LOADER}.__init__", "_searched_paths"),
    uses(
        "ansible.plugins.loader:Jinja2Loader.__init__", "_cached_non_collection_wrappers", since=19
    ),
)
_PROFILES, _TASK = "ansible.module_utils._internal._json._profiles", "ansible._internal._task"
RESULTS = Feature(  # asking the gate imports these, which each task would
    "preparing results before the fork",
    has(f"{_PROFILES}._module_legacy_c2m:Encoder", since=19),
    has(f"{_PROFILES}._module_legacy_m2c:Decoder", since=19),
    has(f"{_TASK}:UnifiedTaskResult", since=21),
)
OWN_PLUGINS = os.path.dirname(loader.__file__)

_listed: dict[Any, dict[str, object]] = {}  # a loader's directories, and what they held


@contextlib.contextmanager
def listing() -> Iterator[None]:
    """Notes the directories that the block is the first to list."""
    kinds = [kind for _, kind in loader.get_all_plugin_loaders() if not has_listed(kind)]
    try:
        yield
    finally:
        for kind in filter(has_listed, kinds):
            paths = kind.print_paths().split(os.pathsep)
            folders = [path for path in paths if not path.startswith(OWN_PLUGINS)]
            _listed[kind] = {folder: stamps.of_listing(folder) for folder in folders}


def forget_outdated_listings() -> None:
    for kind, listings in list(_listed.items()):
        if any(stamps.of_listing(folder) != names for folder, names in listings.items()):
            del _listed[kind]
            kind._clear_caches()


def has_listed(kind: Any) -> bool:
    return bool(kind._searched_paths or getattr(kind, "_cached_non_collection_wrappers", None))


def prepare_results() -> None:
    """From 2.21 a process evaluates a hundred type hints for its first result."""
    if RELEASE >= (2, 21):
        result = gate.module(_TASK).UnifiedTaskResult
        for source_is_module in (True, False):
            result.get_result_key_to_resolved_field_mapping(source_is_module=source_is_module)
        result.from_action_result_dict({}).as_result_dict(for_round_trip=True)
