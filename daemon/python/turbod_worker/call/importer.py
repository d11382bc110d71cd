"""Imports a payload's files from memory, under the paths that they have in its zip."""

from __future__ import annotations

import _imp
import errno
import importlib.machinery
import importlib.util
import os
import pathlib
import sys
import zipimport
from types import CodeType, ModuleType
from typing import Any, Callable, Iterator

from ..payload import Payload, is_payload_code
from . import bytecode, import_effects

_TO_ENTRY = compile("__loader__.enter(globals())", "<turbod>", "exec", dont_inherit=True)


class Importer:
    """Shows one payload at a time. Its root is the template's payload's path for good: core takes
    the root from one file and expects to find the others under it."""

    def __init__(self) -> None:
        self.payload: Payload | None = None
        self.root = ""
        self.home = ""  # the daemon's directory, with a final slash
        self.bytecode_dir = ""
        self.files: dict[str, bytes] = {}
        # If set, runpy runs this in place of the payload's module, and gives it the module's globals.
        self.entry: Callable[[dict[str, Any]], None] | None = None
        self._code: dict[str, tuple[bytes, CodeType]] = {}
        self.used: dict[str, bytes] = {}  # the files that imports have read
        self.missed: set[str] = set()  # those that they have looked for in vain
        self._paths: list[tuple[Any, Any]] = []  # where modules hold a path under the root

    def adopt(self, payload: Payload) -> None:
        """Make payload's path the root. The daemon has checked that it holds all the files used so far."""
        if self.payload is None:
            sys.path.insert(0, payload.path)
            sys.path_hooks.insert(0, _Finder)
        elif payload.path != self.root:
            self._move(payload.path)
        self.root = payload.path
        self.show(payload)

    def show(self, payload: Payload) -> None:
        self.payload, self.files = payload, payload.files

    def _move(self, root: str) -> None:
        """Make the modules that came from another payload look as if they had come from root."""

        def moved(value: Any) -> Any:
            if self._is_path(value):
                return type(value)(root + str(value)[len(self.root) :])
            return value

        sys.path[:] = map(moved, sys.path)
        for path in [path for path in sys.path_importer_cache if moved(path) != path]:
            sys.path_importer_cache[moved(path)] = sys.path_importer_cache.pop(path)
        for name, (_, code) in self._code.items():
            _imp._fix_co_filename(code, f"{root}/{name}")  # type: ignore[attr-defined]
        for holder, key in self._paths:
            holder[key] = moved(holder[key])

    def find_paths(self) -> None:
        """Call in a zygote whose forks adopt other payloads. A search in each would copy every page."""
        for module in [module for name, module in sys.modules.items() if is_payload_code(name)]:
            names = getattr(module, "__dict__", {})
            if isinstance(names.get("__loader__"), _Finder):
                for holder in (names, vars(names["__spec__"]), names.get("__path__", [])):
                    items = holder.items() if isinstance(holder, dict) else enumerate(holder)
                    self._paths += [(holder, key) for key, value in items if self._is_path(value)]

    def _is_path(self, value: object) -> bool:
        return type(value) in (str, pathlib.PosixPath) and str(value).startswith(self.root)

    def conflict(self, payload: Payload) -> str:
        """Say why what this process has imported so far would be wrong for payload; empty if it is right."""
        for name, source in self.used.items():
            if payload.files.get(name, source) != source:
                return f"{name} differs"
        for name in self.missed.intersection(payload.files):
            return f"{name} was missing when it was first imported"
        return ""

    def find(self, stem: str) -> str | None:
        candidates = (stem + "/__init__.py", stem + ".py")
        for name in candidates:
            if name in self.files:
                return name
        self.missed.update(candidates)
        return None

    def code(self, name: str) -> CodeType:
        source = self.files[name]
        known, code = self._code.get(name, (None, None))
        if code is None or known != source:
            code = bytecode.compiled(source, f"{self.root}/{name}", self.bytecode_dir)
            self._code[name] = source, code
        return code

    def read(self, name: str) -> bytes:
        self.used[name] = self.files[name]
        return self.files[name]

    def execute(self, name: str, module: ModuleType) -> None:
        code = self.code(name)
        self.read(name)
        with import_effects.recording(name):
            exec(code, module.__dict__)


IMPORTER = Importer()


class _Finder:
    """Finder and loader for one directory under the root, with zipimporter's interface."""

    def __init__(self, path: str) -> None:
        if not (path + "/").startswith(IMPORTER.root + "/"):
            raise ImportError("not in the payload", path=path)
        self.prefix = (path + "/")[len(IMPORTER.root) + 1 :]

    @property
    def archive(self) -> str:
        return IMPORTER.payload.path if IMPORTER.payload else ""

    def _file(self, fullname: str) -> str:
        name = IMPORTER.find(self.prefix + fullname.rpartition(".")[2])
        if name is None:
            raise ImportError(f"can't find module {fullname!r}", name=fullname)
        return name

    def find_spec(
        self, fullname: str, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        try:
            path = self.get_filename(fullname)
        except ImportError:
            return None
        spec = importlib.machinery.ModuleSpec(fullname, self, origin=path)  # type: ignore[arg-type]
        spec.has_location = True
        if self.is_package(fullname):
            spec.submodule_search_locations = [os.path.dirname(path)]
        return spec

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        IMPORTER.execute(self._file(module.__name__), module)

    def get_code(self, fullname: str) -> CodeType:
        if IMPORTER.entry and IMPORTER.payload and fullname == IMPORTER.payload.fqn:
            return _TO_ENTRY
        return IMPORTER.code(self._file(fullname))

    def enter(self, names: dict[str, Any]) -> None:
        assert IMPORTER.entry is not None
        IMPORTER.entry(names)

    def get_filename(self, fullname: str) -> str:
        return f"{IMPORTER.root}/{self._file(fullname)}"

    def get_source(self, fullname: str) -> str:
        return importlib.util.decode_source(IMPORTER.files[self._file(fullname)])

    def is_package(self, fullname: str) -> bool:
        return self._file(fullname).endswith("/__init__.py")

    def get_data(self, path: str) -> bytes:
        root = IMPORTER.root + "/"
        name = path[len(root) :] if path.startswith(root) else path
        if name not in IMPORTER.files:
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        return IMPORTER.read(name)

    def get_resource_reader(self, fullname: str) -> Any:
        return zipimport.zipimporter(f"{self.archive}/{self.prefix}").get_resource_reader(fullname)

    def iter_modules(self, prefix: str = "") -> Iterator[tuple[str, bool]]:
        """What pkgutil.iter_modules asks of a finder."""
        for name in sorted(IMPORTER.files):
            if name.startswith(self.prefix) and name.endswith(".py"):
                first, _, rest = name[len(self.prefix) : -len(".py")].partition("/")
                if first != "__init__" and rest in ("", "__init__"):
                    yield prefix + first, bool(rest)
