"""Runs a lookup's _run. This file travels in the lookup's payload, and main() is its far end.

It imports Ansible late: a zygote runs the imports at the top, and must not read Ansible's settings.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import json
import os
import sys
from collections.abc import Mapping, Set
from typing import Any

PATHS = "ANSIBLE_TURBO_LOOKUP_PATHS"  # the controller's collection paths, as JSON


class NotJSON(Exception):
    """A value has no JSON form."""


def plain(value: Any, decrypt: bool = False) -> Any:
    """Return value as JSON's types alone."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {key: plain(item, decrypt) for key, item in value.items()}
    if isinstance(value, (list, tuple, Set)):
        return [plain(item, decrypt) for item in value]
    if decrypt and type(value).__name__ in ("AnsibleVaultEncryptedUnicode", "EncryptedString"):
        return str(value)
    raise NotJSON(type(value).__name__)


def run(lookup: Any, terms: Any, variables: Any, options: dict[str, Any]) -> Any:
    values = lookup._run(terms, variables=variables, **options)
    return _loop(os.getpid()).run_until_complete(values) if inspect.isawaitable(values) else values


@functools.lru_cache(maxsize=None)
def _loop(pid: int) -> Any:
    """One for each process, since the sessions that a lookup caches are tied to their loop."""
    return importlib.import_module("asyncio").new_event_loop()


@functools.lru_cache(maxsize=None)
def load_collections() -> None:
    """Hand ansible_collections over from the payload to Ansible's own loader, all but this package."""
    parts = __name__.split(".")
    for depth in (1, 2, 3):
        del sys.modules[".".join(parts[:depth])]
    loader = importlib.import_module("ansible.plugins.loader")
    if hasattr(loader, "init_plugin_loader"):  # before core 2.15, the import does it
        loader.init_plugin_loader()
    config = importlib.import_module("ansible.utils.collection_loader").AnsibleCollectionConfig
    finder = config.collection_finder
    finder._n_configured_paths = json.loads(os.environ[PATHS])
    finder.set_playbook_paths([])


def main() -> None:
    request = json.loads(sys.modules["ansible.module_utils.basic"]._ANSIBLE_ARGS)
    load_collections()
    warnings: list[str] = []
    answer: dict[str, Any] = {"warnings": warnings}
    try:
        lookup = _load(request)
        display = importlib.import_module("ansible.utils.display").Display()
        display.warning = lambda msg, *_, **__: warnings.append(str(msg))
        values = run(lookup, request["terms"], request["variables"], request["options"])
        answer["values"] = plain(values)
    except NotJSON as error:
        answer["msg"] = f"{request['name']} returned a {error}, which JSON cannot carry"
    except Exception as error:
        answer["msg"] = str(error) or type(error).__name__
    print("\n" + json.dumps(answer))
    sys.exit(0)


def _load(request: dict[str, Any]) -> Any:
    from ansible.parsing.dataloader import DataLoader
    from ansible.plugins.loader import lookup_loader
    from ansible.template import Templar

    loader = DataLoader()
    loader.set_basedir(request["basedir"])
    templar = Templar(loader=loader, variables=request["variables"])
    lookup = lookup_loader.get(request["name"], loader=loader, templar=templar)
    if lookup is None:
        raise LookupError(f"the daemon cannot find the lookup {request['name']}")
    return lookup
