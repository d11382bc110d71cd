"""Plugins that the controller has loaded before any task asked for them, and keeps out of sight.

Ansible gives a plugin's name to the first file that a process loads under it, and lists each plugin
directory once. A role that is added later, or a task that writes a plugin, must find all as it would
without us. So what we loaded takes its name only when Ansible itself asks for that very file.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from types import ModuleType
from typing import Any, Iterator

import ansible.constants as C
from ansible.plugins import loader

from ..shared import stamps
from . import gate
from .gate import RELEASE, Feature, has, uses

_LOADER = "ansible.plugins.loader:PluginLoader"
LOADERS = Feature(
    "loading plugins before the fork",
    has(f"{_LOADER}._clear_caches", "self"),
    has(f"{_LOADER}._load_module_source", "self ..."),
    has(f"{_LOADER}._load_config_defs", "self name module path"),
    uses(f"{_LOADER}.__init__", "_module_cache _searched_paths _extra_dirs"),
    uses("ansible.config.manager:ConfigManager.__init__", "_plugins"),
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

_config: Any = C.config
_modules: dict[object, ModuleType] = {}  # by the arguments that loaded each
_options: dict[object, tuple[str, Any]] = {}  # a type of plugin and definitions, by _options_key
_listed: dict[Any, dict[str, object]] = {}  # a loader's directories, and what they held
_undo: contextlib.ExitStack | None = None


@contextlib.contextmanager
def hidden() -> Iterator[None]:
    """Hides, at its end, the plugins that the block has loaded."""
    global _undo
    _wrap_loaders()
    try:
        with contextlib.ExitStack() as _undo:
            yield
    finally:
        _undo = None


@contextlib.contextmanager
def listing() -> Iterator[None]:
    """Notes the directories that the block is the first to list."""
    kinds = [kind for _, kind in loader.get_all_plugin_loaders() if not _has_listed(kind)]
    try:
        yield
    finally:
        for kind in filter(_has_listed, kinds):
            paths = kind.print_paths().split(os.pathsep)
            folders = [path for path in paths if not path.startswith(OWN_PLUGINS)]
            _listed[kind] = {folder: stamps.of_listing(folder) for folder in folders}


def forget_outdated_listings() -> None:
    for kind, listings in list(_listed.items()):
        if any(stamps.of_listing(folder) != names for folder, names in listings.items()):
            del _listed[kind]
            kind._clear_caches()


def _has_listed(kind: Any) -> bool:
    return bool(kind._searched_paths or getattr(kind, "_cached_non_collection_wrappers", None))


@functools.lru_cache(maxsize=None)
def _wrap_loaders() -> None:
    kind: Any = loader.PluginLoader
    load_source, load_options = kind._load_module_source, kind._load_config_defs

    def _load_module_source(self: Any, *arguments: Any, **named: Any) -> Any:
        key = self, arguments, tuple(named.items())
        before = set(sys.modules) if _undo else set()
        if key in _modules:
            sys.modules.setdefault(_modules[key].__name__, _modules[key])
        module = load_source(self, *arguments, **named)
        if _undo:
            _undo.callback(self._module_cache.pop, named.get("path") or arguments[-1], None)
            if module.__name__ not in before:
                _modules[key] = module
                _undo.callback(sys.modules.pop, module.__name__, None)
        return module

    def _load_config_defs(self: Any, name: str, module: Any, path: str) -> None:
        key, defined = _options_key(name, module), _config._plugins
        before = {each for each in defined if name in defined[each]} if _undo else set()
        if key in _options:
            defined.setdefault(_options[key][0], {}).setdefault(name, _options[key][1])
        load_options(self, name, module, path)
        if _undo:
            for each in {each for each in defined if name in defined[each]} - before:
                _options[key] = each, defined[each][name]
                _undo.callback(defined[each].pop, name, None)

    kind._load_module_source, kind._load_config_defs = _load_module_source, _load_config_defs


def _options_key(name: str, module: Any) -> object:
    """A role may bring its own fragments of documentation, which define options too."""
    return name, module, tuple(loader.fragment_loader._extra_dirs)


def prepare_results() -> None:
    """From 2.21 a process evaluates a hundred type hints for its first result."""
    if RELEASE >= (2, 21):
        result = gate.module(_TASK).UnifiedTaskResult
        for source_is_module in (True, False):
            result.get_result_key_to_resolved_field_mapping(source_is_module=source_is_module)
        result.from_action_result_dict({}).as_result_dict(for_round_trip=True)
