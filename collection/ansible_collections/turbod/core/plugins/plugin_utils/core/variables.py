"""Quicker ways to what Ansible does with all of a host's variables, for each task or expression.

Each gives the objects that core would, as new and as private, and leaves any unusual type to core.
"""

from __future__ import annotations

import glob
import operator
from typing import Any

from ..shared import stamps
from .gate import Feature, has, module, uses

_CLEAN, _MANAGER = "ansible.vars.clean", "ansible.vars.manager"
_TAGS = "ansible.module_utils._internal._datatag"
_LAZY = "ansible._internal._templating._lazy_containers"
FACTS = Feature(
    "the quick copy of facts",
    uses(f"{_CLEAN}:clean_facts", "module_response_deepcopy strip_internal_keys"),
    has(f"{_CLEAN}:connection_loader._get_paths", ""),
    has(f"{_CLEAN}:module_response_deepcopy", "v"),
    has(f"{_CLEAN}:strip_internal_keys", "dirty"),
    has(f"{_MANAGER}:_DEPRECATE_VARS", since=20),
    has(f"{_MANAGER}:_DEPRECATE_TOP_LEVEL_FACT_TAG", since=20),
    has(f"{_TAGS}:AnsibleTaggedObject._get_tagged_type", "value_type", since=20),
    has(f"{_TAGS}:AnsibleTaggedObject._instance_factory", "value tags_mapping", since=20),
    has(f"{_TAGS}:_AnsibleTaggedStr._ansible_tags_mapping", since=20),
    has(f"{_TAGS}:_AnsibleTagsMapping", since=20),
)
WRAPPERS = Feature(
    "keeping variables' wrappers",
    has(f"{_LAZY}:_AnsibleLazyTemplateDict._lazy_values", "values lazy_options", since=19),
    has(f"{_LAZY}:_LazyValueSource", "source templar lazy_options", since=19),
    has(f"{_LAZY}:TemplateContext", since=19),
)

_SCALARS = frozenset((str, int, float, bool, type(None)))
_MANY = 32  # values, in a dictionary whose wrappers are worth keeping
_MAX_DICTIONARIES = 16


def hasten_copies() -> None:
    """Core asks abstract classes what each value is. Facts are nearly all of JSON's plain types."""
    clean = module(_CLEAN)
    real_copy, real_strip = clean.module_response_deepcopy, clean.strip_internal_keys

    def copy(v: Any) -> Any:
        if type(v) is dict:
            new: Any = v.copy()
            for key, item in v.items():
                if type(item) not in _SCALARS:
                    new[key] = copy(item)
        elif type(v) is list:
            new = []
            for item in v:
                new.append(item if type(item) in _SCALARS else copy(item))
        else:
            return real_copy(v)
        return new

    def strip(dirty: Any, *args: Any, **kwargs: Any) -> Any:
        return dirty if _is_plain(dirty) else real_strip(dirty, *args, **kwargs)

    clean.module_response_deepcopy, clean.strip_internal_keys = copy, strip
    clean.connection_loader = _Connections(clean.connection_loader)


def _is_plain(container: Any) -> bool:
    """Reports whether it holds only plain types, and no key that could be one of Ansible's own."""
    if type(container) is dict:
        try:
            if "_ansible_" in "".join(container):
                return False
        except TypeError:
            return False
        container = container.values()
    elif type(container) is not list:
        return False
    for item in container:
        if type(item) not in _SCALARS and not _is_plain(item):
            return False
    return True


class _Connections:
    """Stands in for the loader whose plugins' names say which facts are forbidden."""

    def __init__(self, real: Any) -> None:
        self._real = real
        self._latest: tuple[object, list[str]] = None, []

    def all(self, path_only: bool) -> list[str]:
        folders = self._real._get_paths()
        seen = [(folder, stamps.of_listing(folder)) for folder in folders]
        if seen != self._latest[0] or glob.escape("".join(folders)) != "".join(folders):
            self._latest = seen, list(self._real.all(path_only=path_only))
        return self._latest[1]


class _QuickTag:
    """Stands in for a tag that each task puts on each of its variables."""

    def __init__(self, real: Any) -> None:
        tags = module(_TAGS)
        self._real, self._mapping = real, tags._AnsibleTagsMapping
        self._makers = {}
        for plain in str, int, float, dict, list:
            tagged = tags.AnsibleTaggedObject._get_tagged_type(plain)
            self._makers[plain] = self._makers[tagged] = tagged._instance_factory

    def tag(self, value: Any) -> Any:
        make = self._makers.get(type(value))
        if not make:
            return self._real.tag(value)
        earlier = getattr(value, "_ansible_tags_mapping", {})
        return make(value, self._mapping({**earlier, type(self._real): self._real}))


def hasten_tags() -> None:
    names = vars(module(_MANAGER))
    for name in names.keys() & {"_DEPRECATE_VARS", "_DEPRECATE_TOP_LEVEL_FACT_TAG"}:
        names[name] = _QuickTag(names[name])


def keep_wrappers() -> None:
    """Each expression puts a wrapper around every variable. A wrapper never changes."""
    lazy = module(_LAZY)
    real = lazy._AnsibleLazyTemplateDict._lazy_values
    kept: dict[int, tuple[list[Any], dict[Any, Any]]] = {}  # by size

    def _lazy_values(values: Any, lazy_options: Any) -> Any:
        if len(values) < _MANY:
            return real(values, lazy_options)
        contents = [*values, *values.values()]
        earlier, wrapped = kept.get(len(values), ([], {}))
        if not earlier or not all(map(operator.is_, earlier, contents)):
            if len(kept) >= _MAX_DICTIONARIES:
                kept.clear()
            wrapped = dict(real(values, lazy_options).source)
            kept[len(values)] = contents, wrapped
        templar = lazy.TemplateContext.current().templar
        return lazy._LazyValueSource(source=wrapped, templar=templar, lazy_options=lazy_options)

    lazy._AnsibleLazyTemplateDict._lazy_values = staticmethod(_lazy_values)
