"""Quicker ways to what Ansible does with all of a host's variables, for each task or expression.

Each gives the objects that core would, as new and as private, and leaves any unusual type to core.
"""

from __future__ import annotations

import collections.abc
import functools
import glob
from typing import Any, Iterable, Iterator

from ..shared import stamps
from .early_plugins import OWN_PLUGINS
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
_BITS = "ansible._internal._templating._jinja_bits"
_ENGINE = "ansible._internal._templating._engine"
WRAPPERS = Feature(
    "wrapping only the variables that are read",
    has(f"{_BITS}:_flatten_and_lazify_vars", "mapping", since=19),
    has(f"{_LAZY}:_AnsibleLazyTemplateMixin._try_create", "item", since=19),
    has(f"{_LAZY}:_LazyValue", "value", since=19),
    has(f"{_ENGINE}:TemplateEngine.template", "self variable", since=19),
    has(f"{_TAGS}:_AnsibleTaggedStr", since=19),
)

_SCALARS = frozenset((str, int, float, bool, type(None)))
_MANY = 8  # values, in a dictionary that is not worth wrapping whole
_LONG, _MAX_TAGGED = 512, 1 << 14


def hasten_copies() -> None:
    """Core asks abstract classes what each value is. Facts are nearly all of JSON's plain types."""
    clean = module(_CLEAN)
    real_copy, real_strip = clean.module_response_deepcopy, clean.strip_internal_keys

    def deep_copy(v: Any) -> Any:
        if type(v) is dict:
            new: Any = v.copy()
            for key, item in v.items():
                if type(item) not in _SCALARS:
                    new[key] = deep_copy(item)
        elif type(v) is list:
            new = []
            for item in v:
                new.append(item if type(item) in _SCALARS else deep_copy(item))
        else:
            return real_copy(v)
        return new

    def strip(dirty: Any, *args: Any, **kwargs: Any) -> Any:
        return dirty if is_plain(dirty) else real_strip(dirty, *args, **kwargs)

    clean.module_response_deepcopy, clean.strip_internal_keys = deep_copy, strip
    clean.connection_loader = _Connections(clean.connection_loader)


def is_plain(container: Any) -> bool:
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
        if type(item) not in _SCALARS and not is_plain(item):
            return False
    return True


class _Connections:
    """Stands in for the loader whose plugins' names say which facts are forbidden."""

    def __init__(self, real: Any) -> None:
        self._real = real
        self._latest: tuple[object, list[str]] = None, []

    def all(self, path_only: bool) -> list[str]:
        folders = self._real._get_paths()
        seen = [(each, each.startswith(OWN_PLUGINS) or stamps.of_listing(each)) for each in folders]
        if seen != self._latest[0] or glob.escape("".join(folders)) != "".join(folders):
            self._latest = seen, list(self._real.all(path_only=path_only))
        return self._latest[1]


class _QuickTag:
    """Stands in for a tag that each task puts on each of its variables."""

    def __init__(self, real: Any) -> None:
        tags = module(_TAGS)
        self._real, self._mapping = real, tags._AnsibleTagsMapping
        self._only = self._mapping({type(real): real})
        self._makers = {}
        for plain in str, int, float, dict, list:
            tagged = tags.AnsibleTaggedObject._get_tagged_type(plain)
            self._makers[plain] = self._makers[tagged] = tagged._instance_factory
        # Texts and numbers cannot change. Each is held here, so that its id stays its own.
        self._tagged: dict[int, Any] = {}
        self._held: list[Any] = []

    def tag(self, value: Any) -> Any:
        tagged = self._tagged.get(id(value))
        return self._tag_anew(value) if tagged is None else tagged

    def _tag_anew(self, value: Any) -> Any:
        make = self._makers.get(type(value))
        if make:
            earlier = getattr(value, "_ansible_tags_mapping", None)
            mapping = self._mapping({**earlier, **self._only}) if earlier else self._only
            tagged = make(value, mapping)
        else:
            tagged = value if value is None else self._real.tag(value)
        if isinstance(value, (int, float)) or (isinstance(value, str) and len(value) < _LONG):
            if len(self._held) >= _MAX_TAGGED:
                self._tagged, self._held = {}, []
            self._tagged[id(value)] = tagged
            self._held.append(value)
        return tagged


def hasten_tags() -> None:
    names = vars(module(_MANAGER))
    for name in names.keys() & {"_DEPRECATE_VARS", "_DEPRECATE_TOP_LEVEL_FACT_TAG"}:
        names[name] = _QuickTag(names[name])


def wrap_on_demand() -> None:
    """Each expression puts a wrapper around every variable, and then reads two or three."""
    bits, lazy = module(_BITS), module(_LAZY)
    real, wrap = bits._flatten_and_lazify_vars, lazy._LazyValue
    new_lazy = lazy._AnsibleLazyTemplateMixin._try_create

    class Variables(collections.abc.MutableMapping):  # type: ignore[type-arg]
        def __init__(self, values: dict[str, Any], read: Any) -> None:
            self._values, self._read = values.copy(), read

        def __getitem__(self, name: str) -> Any:
            if name not in self._read:
                self._read[name] = wrap(self._values[name])
            return self._read[name]

        def __setitem__(self, name: str, value: Any) -> None:
            self._values[name] = self._read[name] = value

        def __delitem__(self, name: str) -> None:
            del self._values[name]
            dict.pop(self._read, name, None)

        def __contains__(self, name: object) -> bool:
            return name in self._values

        def __iter__(self) -> Iterator[str]:
            return iter(self._values)

        def __len__(self) -> int:
            return len(self._values)

        def copy(self) -> Variables:
            return Variables(self._values, self._read.copy())

    def _flatten_and_lazify_vars(mapping: Any) -> Iterable[Any]:
        if type(mapping) is dict and len(mapping) >= _MANY:
            return [Variables(mapping, new_lazy({}))]
        return [mapping] if type(mapping) is Variables else real(mapping)

    bits._flatten_and_lazify_vars = _flatten_and_lazify_vars


def pass_plain_values() -> None:
    """Each keyword of a task is templated, with much ceremony. Nearly all are plain text."""
    engine = module(_ENGINE).TemplateEngine
    real, texts = engine.template, (str, module(_TAGS)._AnsibleTaggedStr)

    @functools.wraps(real)
    def template(self: Any, variable: Any, **options: Any) -> Any:
        if type(variable) in texts and not options and "{" not in variable and "#" not in variable:
            return variable
        return real(self, variable, **options)

    engine.template = template
