"""All that this package knows of ansible-core's private names. test/cache tries it on each release."""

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
from ansible import context
from ansible.executor import module_common
from ansible.plugins import loader
from ansible.release import __version__
from ansible.utils import plugin_docs
from ansible.utils.collection_loader import _collection_finder
from ansible.utils.display import Display

from . import stamps

# A later builder may look at something that payloads.py does not watch, so it is left alone.
_OLDEST, _NEWEST = (2, 13), (2, 22)

_builder: Any = module_common
_constants: Any = C


def is_known_release() -> bool:
    return _OLDEST <= tuple(map(int, __version__.split(".")[:2])) <= _NEWEST


def run_directory() -> str:
    """Ansible removes it as it exits."""
    return _constants.DEFAULT_LOCAL_TMP


def verbosity() -> int:
    return Display().verbosity


def option(name: str) -> Any:
    """Returns a command-line option, or None."""
    return context.CLIARGS.get(name)


class HelperSearch(NamedTuple):
    """Ansible is about to gather a module's helpers into an empty archive."""

    module_name: str
    python_name: str
    source: bytes
    archive: zipfile.ZipFile
    run: Callable[[zipfile.ZipFile], Any]


def wrap_helper_search(wrapper: Callable[[HelperSearch], Any]) -> None:
    real = _builder.recursive_finder

    @functools.wraps(real)
    def recursive_finder(*arguments: Any, **options: Any) -> Any:
        if options or len(arguments) < 4 or not _is_ordinary(*arguments[3:]):
            return real(*arguments, **options)
        name, python_name, source, archive, *rest = arguments
        return wrapper(
            HelperSearch(
                "".join(name),
                "".join(python_name),
                source,
                archive,
                lambda into: real(name, python_name, source, into, *rest),
            )
        )

    _builder.recursive_finder = recursive_finder


def _is_ordinary(archive: Any, _date: Any = None, extensions: Any = None) -> bool:
    """Debuggers and coverage add helpers, and the experimental metadata is read from the whole file."""
    if extensions and (extensions.extension_names or C.config.get_config_value("_MODULE_METADATA")):
        return False
    return isinstance(archive, zipfile.ZipFile) and not archive.filelist and not archive.filename


def plain_search_result() -> Any:
    return getattr(_builder, "_DEFAULT_LEGACY_METADATA", None)


def builder_stamp() -> str:
    return __version__ + stamps.of_paths([_builder.__file__])


def helper_paths() -> list[str]:
    paths = [*loader.module_utils_loader._get_paths(subdirs=False), _builder._MODULE_UTILS_PATH]
    return list(dict.fromkeys(os.path.realpath(path) for path in paths if os.path.isdir(path)))


def collection_helpers(name: str) -> tuple[str, str] | None:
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


def wrap_collection_loader(
    compiler: Callable[..., Any], parser: Callable[[Any, Callable[[], Any]], Any]
) -> None:
    """`parser` gets the text of a runtime.yml, and the real parser."""
    names = vars(_collection_finder)
    real = names["_meta_yml_to_dict"]
    names["compile"] = compiler
    names["_meta_yml_to_dict"] = lambda text, name: parser(text, lambda: real(text, name))


class _DocumentationYaml:
    """Stands in for the yaml package in a module of Ansible's."""

    def __init__(
        self, real: Any, parse: Callable[[tuple[str, str], Callable[[], Any]], Any]
    ) -> None:
        self._real, self._parse = real, parse

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def load(self, stream: Any, Loader: Any) -> Any:
        parse = functools.partial(self._real.load, stream, Loader=Loader)
        if not isinstance(stream, str) or Loader is not vars(loader)["AnsibleLoader"]:
            return parse()
        # Tags say where a text is from and whether it is trusted, and pass to what is parsed from it.
        tags = sorted(map(repr, getattr(stream, "_ansible_tags_mapping", {}).values()))
        return self._parse(("".join(stream), repr(tags)), parse)


def wrap_documentation_parser(parse: Callable[[tuple[str, str], Callable[[], Any]], Any]) -> None:
    """From core 2.19, whose tags make this slow. `parse` gets a key and the real parser."""
    for module in (loader, plugin_docs):
        if "yaml" in vars(module) and "_tags" in vars(module):
            vars(module)["yaml"] = _DocumentationYaml(vars(module)["yaml"], parse)


@contextlib.contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """In a task's fork: lists the methods by which Ansible warns meanwhile."""
    used: list[str] = []
    shadows = vars(Display())
    real = {name: getattr(Display(), name) for name in ("warning", "deprecated")}
    earlier = {name: shadows[name] for name in real if name in shadows}

    def note(name: str, *arguments: Any, **options: Any) -> Any:
        used.append(name)
        return real[name](*arguments, **options)

    shadows.update({name: functools.partial(note, name) for name in real})
    try:
        yield used
    finally:
        for name in real:
            del shadows[name]
        shadows.update(earlier)


def on_display(shown: Callable[[], object]) -> None:
    """In a fork that is no task: calls `shown` in place of showing anything, at any verbosity."""
    for method in ("display", "warning", "deprecated", "error", "verbose", "error_as_warning"):
        setattr(Display, method, lambda *_, **__: shown())


def separate_from_tasks() -> None:
    """In a fork that is no task: shares neither Ansible's own payload cache nor its locks."""
    on_display(lambda: None)
    _constants.DEFAULT_LOCAL_TMP = tempfile.mkdtemp(dir=run_directory())
    if hasattr(_builder, "action_write_locks"):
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
        module_compression=_constants.DEFAULT_MODULE_COMPRESSION,
        remote_is_local=True,
    )
    payload = built[0] if isinstance(built, tuple) else built.b_module_data
    return Built(path, payload, began) if b"_ANSIBALLZ_WRAPPER = True" in payload[:4096] else None


def is_plain_template(item: Any) -> bool:
    """A template's finalizer removes the file that was written for a debugger, if there is one."""
    kind = type(item)
    is_template = kind.__name__ == "AnsibleTemplate" and kind.__module__.startswith("ansible.")
    return is_template and not getattr(item, "_python_source_temp_path", True)


def gathers_facts(play: Any) -> bool:
    if play.gather_facts is None:
        return _constants.DEFAULT_GATHERING != "explicit"
    return bool(play.gather_facts)


def is_same_play(one: Any, other: Any) -> bool:
    """Each batch of a play's hosts gets its own copy."""
    return one._uuid == other._uuid


def task_file(task: Any) -> str:
    return os.path.normpath("".join(task.get_path()).rpartition(":")[0])


def is_included(task: Any) -> bool:
    """Reports whether a task was loaded while the play ran."""
    while task is not None:
        task = task._parent
        if getattr(task, "statically_loaded", True) is False:
            return True
    return False


def read_yaml(play: Any, path: str) -> Any:
    return play._loader.load_from_file(path)


def base_directory(play: Any) -> str:
    """Local modules start here."""
    return os.path.abspath(play._loader.get_basedir())


def is_task_keyword(key: str) -> bool:
    from ansible.playbook.handler import Handler

    keywords = getattr(Handler, "fattributes", None) or Handler._valid_attrs
    return key in keywords or key.startswith("with_")


def local_python(play: Any) -> str:
    """Guesses the Python of the play's local hosts, if it has any, without running a vars plugin."""
    from ansible.inventory.helpers import get_group_vars

    if "mitogen" in play.strategy:
        return ""
    manager = play._variable_manager
    for host in manager._inventory.get_hosts(play.hosts)[:20]:
        known = {
            **get_group_vars(host.get_groups()),
            **host.vars,
            **play.vars,
            **manager.extra_vars,
        }
        connection = known.get("ansible_connection") or play.connection or option("connection")
        if str(connection).rpartition(".")[2] == "local" and not known.get("ansible_become"):
            python = "".join(
                known.get("ansible_python_interpreter") or _constants.INTERPRETER_PYTHON
            )
            if python.strip("{} ") == "ansible_playbook_python":
                return sys.executable
            return python if os.path.isabs(python) else ""
    return ""
