"""Ansible's payload builder, executor/module_common.py."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import tempfile
import threading
import time
import zipfile
from typing import Any, Callable, Iterator, NamedTuple

import ansible.constants as C
from ansible.plugins import loader

from . import process
from .gate import RELEASE, Feature, has, module

_BUILDER = "ansible.executor.module_common"
_FINDER = "ansible.utils.collection_loader._collection_finder"
BUILDER = Feature(
    "building payloads ahead, and keeping them",
    has(f"{_BUILDER}:recursive_finder", "name module_fqn module_data zf ..."),
    has(f"{_BUILDER}:modify_module", "module_name module_path module_args templar task_vars"),
    has(f"{_BUILDER}:_MODULE_UTILS_PATH"),
    has(f"{_BUILDER}:_get_collection_metadata", "collection_name"),
    has(f"{_BUILDER}:_DEFAULT_LEGACY_METADATA", since=19),
    has(f"{_BUILDER}:action_write_locks", until=18),
    has("ansible.plugins.loader:PluginLoader._get_paths", "self subdirs"),
    has(f"{_FINDER}:_nested_dict_get"),
)

_builder, _collection_finder = module(_BUILDER), module(_FINDER)


class ModuleUtilsSearch(NamedTuple):
    """Ansible is about to gather a module's module_utils into an empty archive."""

    module_name: str
    python_name: str
    source: bytes
    archive: zipfile.ZipFile
    run: Callable[[zipfile.ZipFile], Any]


def wrap_module_utils_search(wrapper: Callable[[ModuleUtilsSearch], Any]) -> None:
    real = _builder.recursive_finder

    @functools.wraps(real)
    def recursive_finder(*arguments: Any, **options: Any) -> Any:
        if options or len(arguments) < 4 or not _is_ordinary(*arguments[3:]):
            return real(*arguments, **options)
        name, python_name, source, archive, *rest = arguments
        return wrapper(
            ModuleUtilsSearch(
                "".join(name),
                "".join(python_name),
                source,
                archive,
                lambda into: real(name, python_name, source, into, *rest),
            )
        )

    _builder.recursive_finder = recursive_finder


def _is_ordinary(archive: Any, _date: Any = None, extensions: Any = None) -> bool:
    """Debuggers and coverage add module_utils, and the experimental metadata is read from the whole file."""
    if extensions and (extensions.extension_names or C.config.get_config_value("_MODULE_METADATA")):
        return False
    return isinstance(archive, zipfile.ZipFile) and not archive.filelist and not archive.filename


def plain_search_result() -> Any:
    return getattr(_builder, "_DEFAULT_LEGACY_METADATA", None)


def source_file() -> str:
    return _builder.__file__


def module_utils_paths() -> list[str]:
    paths = [*loader.module_utils_loader._get_paths(subdirs=False), _builder._MODULE_UTILS_PATH]
    return list(dict.fromkeys(os.path.realpath(path) for path in paths if os.path.isdir(path)))


def collection_module_utils(name: str) -> tuple[str, str] | None:
    """Loads a collection, and returns its module_utils directory and its redirects."""
    try:
        metadata = _collection_finder._get_collection_metadata(name)
    except ValueError:
        return None
    redirects = _collection_finder._nested_dict_get(metadata, ["plugin_routing", "module_utils"])
    place = os.path.dirname(str(sys.modules[f"ansible_collections.{name}"].__file__))
    return os.path.join(place or os.devnull, "plugins", "module_utils"), ascii(redirects)


class _WatchedDisplay:
    def __init__(self, real: Any, note: Callable[[str], None]) -> None:
        self._real, self._note = real, note

    def __getattr__(self, name: str) -> Any:
        self._note(name)
        return getattr(self._real, name)


@contextlib.contextmanager
def watching_builder(
    parse: Callable[..., Any], asked_about: Callable[[str], None], displayed: Callable[[str], None]
) -> Iterator[None]:
    """Has the builder parse with `parse`, and tells of each collection and each method of Display."""
    display, metadata = _builder.display, _builder._get_collection_metadata

    def watched_metadata(name: str) -> Any:
        asked_about(name)
        return metadata(name)

    _builder.display, _builder._get_collection_metadata = (
        _WatchedDisplay(display, displayed),
        watched_metadata,
    )
    _builder.compile = parse
    try:
        yield
    finally:
        _builder.display, _builder._get_collection_metadata = display, metadata
        del _builder.compile


def separate_from_tasks() -> None:
    """In a fork that is no task: shares neither Ansible's own payload cache nor its locks."""
    process.on_display(lambda: None)
    C.DEFAULT_LOCAL_TMP = tempfile.mkdtemp(dir=process.run_directory())
    if RELEASE < (2, 19):
        _builder.action_write_locks.action_write_locks = {None: threading.Lock()}


def find_module(name: str, collections: tuple[str, ...]) -> str | None:
    return loader.module_loader.find_plugin(name, ".py", collection_list=list(collections) or None)


class Built(NamedTuple):
    path: str  # the module's
    payload: bytes  # with no arguments
    at: int  # Unix nanoseconds, from before any file was read


def build_payload(name: str, path: str) -> Built | None:
    """Returns None for a module that is not sent as a Python payload."""
    from ansible.parsing.dataloader import DataLoader
    from ansible.template import Templar

    began = time.time_ns()
    built = _builder.modify_module(
        module_name=name,
        module_path=path,
        module_args={},
        templar=Templar(loader=DataLoader()),
        task_vars={"ansible_playbook_python": sys.executable},
        module_compression=C.DEFAULT_MODULE_COMPRESSION,
        remote_is_local=True,
    )
    payload = built[0] if isinstance(built, tuple) else built.b_module_data
    return Built(path, payload, began) if b"_ANSIBALLZ_WRAPPER = True" in payload[:4096] else None
