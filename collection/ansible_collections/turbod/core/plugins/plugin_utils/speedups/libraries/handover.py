"""Hands a library that the controller has imported over to the task that asks for it.

A library is not in `sys.modules` until a task imports it. At that moment the task checks that an
import would still read the same files and variables, and takes the library; or else it imports it
afresh. So a task that never asks for the library sees nothing of it.
"""

from __future__ import annotations

import atexit
import copy
import gc
import importlib.machinery
import importlib.util
import itertools
import os
import sys
import warnings
from types import ModuleType
from typing import Any, Callable

from ...shared import extensions
from ...shared.extensions import is_stdlib


def top(name: str) -> str:
    return name.partition(".")[0]


def is_ansible(name: str) -> bool:
    return top(name) in ("ansible", "ansible_collections")


def _registries() -> list[Any]:
    """The interpreter's lists that libraries add to."""
    return [warnings.filters, sys.meta_path, sys.path_hooks]


class Inputs:
    """What an import read. reads_hold checks all but the surroundings, which are taken now."""

    def __init__(self, reads_hold: Callable[[], bool]) -> None:
        self._reads_hold = reads_hold
        self._surroundings = self._surroundings_now()

    def _surroundings_now(self) -> object:
        """All of the environment, because native code reads it unseen."""
        return dict(os.environb), list(sys.path), os.getcwd()

    def unchanged(self) -> bool:
        try:
            same = self._surroundings_now() == self._surroundings
        except OSError:  # the working directory is gone
            return False
        return same and self._reads_hold()


class _Bundle:
    """Packages that were imported together, and their effects on the interpreter."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = [inputs]
        self.modules: dict[str, ModuleType] = {}
        self.exit_hooks: list[tuple[Any, Any, Any]] = []
        self.additions: list[tuple[list[Any], list[Any]]] = []  # at each end of each registry
        self.handed_over = False

    def is_current(self) -> bool:
        untouched = sys.modules.keys().isdisjoint(self.modules)
        return untouched and all(inputs.unchanged() for inputs in self.inputs)

    def hand_over(self) -> None:
        self.handed_over = True
        sys.modules.update(self.modules)
        for registry, (first, last) in zip(_registries(), self.additions):
            registry[:] = [*first, *registry, *last]
        getattr(warnings, "_filters_mutated", int)()
        for function, arguments, options in self.exit_hooks:
            atexit.register(function, *arguments, **options)


class _Loader:
    """Hands a bundle over when Python would run the package. It answers the rest as the real loader."""

    def __init__(self, bundle: _Bundle, real: Any) -> None:
        self._bundle, self._real = bundle, real

    def create_module(self, spec: Any) -> ModuleType:
        return ModuleType(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if sys.modules.get(module.__name__) is module:
            self._bundle.hand_over()  # Python then returns what is in sys.modules
        else:
            self._real.exec_module(module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


class Handover:
    """The libraries that wait outside sys.modules, and the import hook that hands them over."""

    def __init__(self) -> None:
        self._bundles: dict[str, _Bundle] = {}  # by package
        self._extensions: dict[str, tuple[str, object]] = {}  # a path and its inode, by module
        self._environments: dict[str, dict[str, str]] = {}  # in which each of those loaded

    def holds(self, name: str) -> bool:
        bundle = self._bundles.get(top(name))
        return bundle is not None and name in bundle.modules

    def module(self, name: str) -> Any:
        """Returns a module, handed over or not, or None if it has not been imported."""
        return self._bundles[top(name)].modules[name] if self.holds(name) else sys.modules.get(name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name in self._extensions and not self.holds(name):
            return self._upgraded(name, path)
        bundle = self._bundles.get(name)
        if bundle is None or bundle.handed_over:
            return None
        if not bundle.is_current():
            self._bundles = {
                key: other for key, other in self._bundles.items() if other is not bundle
            }
            return self._upgraded(name, path) if name in self._extensions else None
        spec: Any = copy.copy(bundle.modules[name].__spec__)
        spec.loader = _Loader(bundle, spec.loader)
        return spec

    def _upgraded(self, name: str, path: Any) -> Any:
        """Asked again for a path that it has loaded, the dynamic loader gives the old code."""
        origin, inode = self._extensions[name]
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is None or spec.origin != origin:
            return None
        if extensions.reads_variables(name) and self._environments[name] != dict(os.environ):
            from ...shared import second_load  # with the recorder, which a trial has needed

            second_load.arrange(name)
            return None
        if _inode(origin) == inode:
            return None
        folder, file = os.path.split(origin)
        return importlib.util.spec_from_file_location(name, f"{folder}/./{file}")

    def load(self, names: list[str], inputs: Inputs) -> None:
        """Imports names, which a trial has found safe, and sets the new packages aside."""
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        bundle = _Bundle(inputs)
        before = set(sys.modules)
        waiting = {other for other in self._bundles.values() if not other.handed_over}
        registries = [list(registry) for registry in _registries()]
        try:
            _import_all(names, bundle)
        finally:
            # Those that it used become part of it, since they may now refer to each other.
            bundle.inputs += [
                item for other in waiting if other.handed_over for item in other.inputs
            ]
            self._set_aside(bundle, before, registries)

    def _set_aside(self, bundle: _Bundle, before: set[str], registries: list[list[Any]]) -> None:
        new = [name for name in sys.modules if name not in before]
        packages = {
            name for name in new if "." not in name and _is_library(name, sys.modules[name])
        }
        if not packages:
            bundle.hand_over()
            return
        bundle.modules = {name: sys.modules.pop(name) for name in new if top(name) in packages}
        self._bundles.update(dict.fromkeys(packages, bundle))
        for name, module in bundle.modules.items():
            file = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(file, str) and file.endswith(".so"):
                self._extensions.setdefault(name, (file, _inode(file)))
                self._environments.setdefault(name, dict(os.environ))
        for registry, then in zip(_registries(), registries):
            first = list(itertools.takewhile(lambda item: item not in then, registry))  # noqa: B023
            bundle.additions.append(
                (first, [item for item in registry[len(first) :] if item not in then])
            )
            registry[:] = then


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


def _is_library(name: str, module: Any) -> bool:
    spec = getattr(module, "__spec__", None)
    return spec is not None and spec.name == name and not is_stdlib(spec.origin or "")


def _import_all(names: list[str], bundle: _Bundle) -> None:
    register, collecting = atexit.register, gc.isenabled()
    importing = True

    def defer(function: Any, *arguments: Any, **options: Any) -> Any:
        """A library's exit hooks belong to the tasks that use it."""
        if not importing or is_stdlib(sys._getframe(1).f_code.co_filename):
            return register(function, *arguments, **options)
        bundle.exit_hooks.append((function, arguments, options))
        return function

    atexit.register = defer  # type: ignore[assignment]
    gc.disable()
    try:
        for name in names:
            importlib.import_module(name)
    finally:
        atexit.register, importing = register, False
        gc.freeze()  # or each task's collector would copy all these pages
        if collecting:
            gc.enable()
