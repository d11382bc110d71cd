"""Lends the main process the connection plugins for podman and docker, for tasks without a fork.

They belong to collections, so they are listed by the digests of the files that we have read. In stock
each fork would load them anew. So what a task has loaded is dropped when a fork would find other files.
"""

from __future__ import annotations

import hashlib
import os
import re
import sys
from typing import NamedTuple

import ansible.constants as C
from ansible.plugins import loader

from ..shared import stamps
from .gate import Feature, uses

LOANS = Feature(
    "tasks in containers without a fork",
    uses("ansible.plugins.loader:PluginLoader.__init__", "_module_cache", since=19),
    uses("ansible.config.manager:ConfigManager.__init__", "_plugins", since=19),
)

_ROOT = "ansible_collections"
# For each collection, its connection plugin and then what that imports of it.
_MODULES = {
    "containers.podman": ("connection.podman",),
    "community.docker": ("connection.docker", "module_utils._version"),
}
_PACKAGES = ("__init__", "connection.__init__", "module_utils.__init__")
_READ = (
    "1f3be954f017e0039daec1a50cca82c4",  # containers.podman 1.20.2 and 1.21.2
    "f5ad749b5279a5ab37a447c37230f05f",  # community.docker 5.2.1 and 5.4.0
)
# With any other requirement, loading the collection might warn.
_SUPPORTED = re.compile(rb"""^requires_ansible: *["']?>=2\.(\d|1[0-8])(\.\d+)?["']? *$""", re.M)


class _Loan(NamedTuple):
    stamp: object
    plugin: str  # its path
    modules: list[str]  # that the main process would not have, nor any below them


_loans: dict[str, _Loan] = {}  # by collection


def lend_package(name: str) -> bool:
    """Reports whether a task may import this package, which leads to one of the plugins."""
    return any(
        f"{_ROOT}.{each}.plugins.connection.".startswith(name + ".")
        and name.startswith(f"{_ROOT}.{each}")
        and _lend(each)
        for each in _MODULES
    )


def lend_plugin(path: str) -> bool:
    return any(
        path.endswith(_files(each, "")[0]) and _lend(each) and _loans[each].plugin == path
        for each in _MODULES
    )


def keep(name: str) -> None:
    """The main process imports this for itself, so stock would hold it and its parents too."""
    for loan in _loans.values():
        loan.modules[:] = [each for each in loan.modules if not f"{name}.".startswith(each + ".")]


def forget_outdated() -> None:
    for collection, loan in list(_loans.items()):
        if loan.stamp != _stamp(collection):
            del _loans[collection]
            plugin = _module_names(collection)[0]
            if plugin in loan.modules:
                loader.connection_loader._module_cache.pop(loan.plugin, None)
                C.config._plugins.get("connection", {}).pop(plugin, None)
            _unload(loan.modules)


def _unload(tops: list[str]) -> None:
    below = tuple(top + "." for top in tops)
    for name in [name for name in sys.modules if f"{name}.".startswith(below)]:
        del sys.modules[name]
        parent, _, last = name.rpartition(".")
        getattr(sys.modules.get(parent), "__dict__", {}).pop(last, None)


def _lend(collection: str) -> bool:
    if collection not in _loans:
        stamp, place, names = _stamp(collection), _place(collection), _module_names(collection)
        if (
            any(name in sys.modules for name in names)
            or not place
            or not _is_read(collection, place)
        ):
            return False
        names += [f"{_ROOT}.{collection.partition('.')[0]}", f"{_ROOT}.{collection}"]
        absent = [name for name in names if name not in sys.modules]
        _loans[collection] = _Loan(stamp, _files(collection, place)[0], absent)
    return True


def _is_read(collection: str, place: str) -> bool:
    *sources, metadata = map(_content, _files(collection, place))
    digest = hashlib.sha256(b"\0".join(sources)).hexdigest()[:32]
    return digest in _READ and bool(_SUPPORTED.search(metadata))


def _content(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def _module_names(collection: str) -> list[str]:
    return [f"{_ROOT}.{collection}.plugins.{name}" for name in _MODULES[collection]]


def _files(collection: str, place: str) -> list[str]:
    names = (*_MODULES[collection], *_PACKAGES)
    sources = [f"{place}/plugins/{name.replace('.', '/')}.py" for name in names]
    return [*sources, f"{place}/meta/runtime.yml"]


def _place(collection: str) -> str:
    """Returns the directory from which Ansible has loaded the collection, or would."""
    parts = [_ROOT, *collection.split(".")]
    for known in (3, 2, 1):
        package = sys.modules.get(".".join(parts[:known]))
        if package:
            places = (os.path.join(folder, *parts[known:]) for folder in package.__path__)
            return next(filter(os.path.isdir, places), "")
    return ""


def _stamp(collection: str) -> object:
    """Also covers where the namespace is, by which Ansible finds other collections."""
    namespace, name = collection.split(".")
    folders = [os.path.join(root, namespace) for root in sys.modules[_ROOT].__path__]
    found = [each for each in folders if os.path.isdir(each)]
    places = filter(os.path.isdir, (os.path.join(each, name) for each in found))
    return found, [stamps.of_file(path) for place in places for path in _files(collection, place)]
