"""Warms a zygote up: chooses the imports that it runs ahead of its calls."""

from __future__ import annotations

import builtins
import importlib.util
import os
import sys
from typing import Any

from .. import adapters, core
from ..call import bytecode
from ..call.importer import IMPORTER
from ..payload import Payload, is_core, is_payload_code
from ..shared import second_load
from ..shared.extensions import is_stdlib
from ..shared.recorder import Recorder
from . import guesses, inputs, run_command
from .inspector import Inspector, Unsafe
from .leading_imports import Group, Import, head, leading_imports

_ADAPTERS = "its adapter's libraries"


def warm(order: dict[str, Any]) -> list[str]:
    """Import what the daemon ordered. Return the libraries that a base could import in our place.

    An order names either a payload, whose imports run just as they would cold, or a list of modules
    that other processes imported. A base takes from a payload only what every wrapper imports.
    """
    bytecode.keep_as_told(order)
    skip, shared = frozenset(order["skip"]), order["role"] == "base"
    if "zip" not in order:
        _guess(order["imports"], skip, shared)
        return []

    known = set(sys.modules)
    payload = Payload(os.fsdecode(bytes.fromhex(order["zip"])), order["fqn"], IMPORTER.used)
    IMPORTER.adopt(payload)
    groups = _wrapper_imports(payload)
    with Inspector(guessing=False) as inspector:
        if shared:
            _run(groups, skip, inspector)
            IMPORTER.find_paths()
            return []
        groups += _own_package(payload) + _module_imports(payload)
        if _run(groups, skip, inspector) and payload.fqn not in skip:
            inspector.compile_module(payload.fqn)
        # An adapter keeps what it parsed by the file's name, and looks for that file again in each call.
        with Recorder(ignore=(IMPORTER.home,), existence=False) as record:
            if _ADAPTERS not in skip:
                adapters.preload(payload)
        inputs.add(record.reads)
        if record.objection:
            raise Unsafe(_ADAPTERS, record.objection)
    run_command.hasten()
    guesses.guard()
    names = learnable(known) if inspector.traceless else []
    return [name for name in names if not is_payload_code(name)]


def learnable(known: set[str]) -> list[str]:
    """Return the modules imported since known that a zygote may import ahead of time."""
    stdlib_only = IMPORTER.payload is not None and IMPORTER.payload.builtin
    names = []
    for name in [name for name in list(sys.modules) if name not in known]:
        origin = inputs.origin_of(name)
        if origin is None:
            continue
        if is_payload_code(name):
            # Any other helper's import may depend on the task.
            if name.startswith(core.INTERNAL):
                names.append(name)
        elif not stdlib_only or is_stdlib(origin):
            names.append(name)
    return names


def raise_again(module: str, error: BaseException) -> None:
    """Give the payload's module the error of an import that has been tried, in place of a second try."""
    real = builtins.__import__

    def failing(name: str, names: Any = None, scope: Any = None, *args: Any, **kwargs: Any) -> Any:
        if names and names.get("__name__") == "__main__" and len(args) == 2:
            if importlib.util.resolve_name("." * args[1] + name, names["__package__"]) == module:
                builtins.__import__ = real
                raise error
        return real(name, names, scope, *args, **kwargs)

    builtins.__import__ = failing  # type: ignore[assignment]


def _guess(names: list[str], skip: frozenset[str], shared: bool) -> None:
    guesses.stand_down()
    known, files = set(sys.modules), len(IMPORTER.used)
    with Inspector(guessing=True) as inspector:
        for name in names:
            if _key(name) not in skip and name not in sys.modules:
                before = set(sys.modules)
                inspector.attempt(Import(name), _key(name))
                for new in sys.modules.keys() - before:
                    why = second_load.obstacle(new, inputs.origin_of(new) or "")
                    if why:  # a wrong guess could not be undone
                        raise Unsafe(_key(name), why)
                if shared and len(IMPORTER.used) != files:
                    raise Unsafe(_key(name), "imports a payload's code")
    guesses.add(inspector.record, sys.modules.keys() - known)
    guesses.guard()


def _wrapper_imports(payload: Payload) -> list[Group]:
    """Each call would report its JSON profiles as late imports, and each template need a successor."""
    late = core.PROFILES if payload.builtin else []  # a library's import must come before them
    names = [name for name in (core.LOADER, core.BASIC, *late) if payload.source(name)]
    return [Group([Import(name)], guarded=False) for name in names]


def _own_package(payload: Payload) -> list[Group]:
    package = payload.fqn.rpartition(".")[0]
    empty = payload.files.get(package.replace(".", "/") + "/__init__.py") == b""
    simple = empty and payload.builtin and package.count(".") == 1  # so only "ansible" is above it
    return [Group([Import(package)], guarded=False)] if simple else []


def _module_imports(payload: Payload) -> list[Group]:
    groups = []
    source = payload.source(payload.fqn)
    # The head does not parse if it ends within a string.
    for group in leading_imports(head(source), payload.fqn) or leading_imports(source, payload.fqn):
        imports = [
            item for item in group.imports if not payload.builtin or _is_core_or_stdlib(item)
        ]
        groups.append(Group(imports, group.guarded))
    return groups


def _is_core_or_stdlib(item: Import) -> bool:
    if item.name == "ansible.module_utils":
        return all(is_core(f"{item.name}.{member}") for member in item.members)
    if is_payload_code(item.name):
        return is_core(item.name)
    top = item.name.partition(".")[0]
    if top in sys.modules:
        return is_stdlib(inputs.origin_of(top))
    spec = importlib.util.find_spec(top)
    return spec is not None and is_stdlib(spec.origin)


def _run(groups: list[Group], skip: frozenset[str], inspector: Inspector) -> bool:
    """Return False if the module would not get past these imports."""
    for group in groups:
        for item in group.imports:
            if _key(item.name) in skip:
                return True  # what follows must not run before it
            if not inspector.attempt(item, _key(item.name)):
                if not group.guarded:
                    return False
                break
    return True


def _key(module: str) -> str:
    """One bad module spoils every import from its library, since they all run its __init__."""
    return module if is_payload_code(module) else module.partition(".")[0]
