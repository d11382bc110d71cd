"""Warms a zygote up: chooses the imports that it runs ahead of its calls."""

from __future__ import annotations

import importlib.util
import os
import sys
from typing import Any

from . import adapters, inputs
from .importer import IMPORTER
from .inspector import Inspector, surroundings_now
from .leading import Group, Import, leading_imports
from .payload import Payload, is_core, is_payload_code

_BASIC = "ansible.module_utils.basic"
_LOADER = "ansible.module_utils._internal._ansiballz._loader"


def warm(order: dict[str, Any]) -> list[str]:
    """Import what the daemon ordered. Return the libraries that a base could import in our place.

    An order names either a payload, whose module's leading imports run just as they would cold, or
    a list of modules that other processes imported. Those must leave no trace at all, because the
    calls to come may not import them.
    """
    known, surroundings = set(sys.modules), surroundings_now()
    with Inspector(strict="zip" not in order) as inspector:
        if "zip" in order:
            IMPORTER.show(Payload(os.fsdecode(bytes.fromhex(order["zip"])), order["fqn"]))
            groups = _module_imports()
        else:
            groups = [Group([Import(name)], guarded=True) for name in order["imports"]]
        _run(groups, frozenset(order["skip"]), inspector)
        if "zip" in order and IMPORTER.payload is not None:
            adapters.preload(IMPORTER.payload)
    if surroundings != surroundings_now():
        return []
    return [name for name in learnable(known) if not is_payload_code(name)]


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
            if name.startswith("ansible.module_utils._internal."):
                names.append(name)
        elif not stdlib_only or inputs.is_stdlib(origin):
            names.append(name)
    return names


def _module_imports() -> list[Group]:
    payload = IMPORTER.payload
    assert payload is not None
    # The wrapper imports these before the module.
    groups = [
        Group([Import(name)], guarded=False) for name in (_LOADER, _BASIC) if payload.source(name)
    ]
    for group in leading_imports(payload.source(payload.fqn), payload.fqn):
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
        return inputs.is_stdlib(inputs.origin_of(top))
    spec = importlib.util.find_spec(top)
    return spec is not None and inputs.is_stdlib(spec.origin)


def _run(groups: list[Group], skip: frozenset[str], inspector: Inspector) -> None:
    for group in groups:
        for item in group.imports:
            # One bad module spoils every import from its library, since they all run its __init__.
            key = item.name if is_payload_code(item.name) else item.name.partition(".")[0]
            if key in skip and inspector.strict:
                continue
            if key in skip:
                return  # what follows must not run before it
            if not inspector.attempt(item, key):
                if not group.guarded:
                    return
                break
    if not inspector.strict and IMPORTER.payload is not None and IMPORTER.payload.fqn not in skip:
        inspector.compile_module(IMPORTER.payload.fqn)
