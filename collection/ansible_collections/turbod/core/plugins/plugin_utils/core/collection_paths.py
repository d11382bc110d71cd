"""Adds collections after Ansible has set up its search for them."""

from __future__ import annotations

import sys

from ansible.utils.collection_loader import AnsibleCollectionConfig

from .gate import Feature, has, uses

_FINDER = "ansible.utils.collection_loader._collection_finder:_AnsibleCollectionFinder"
PATHS = Feature(
    "turbod's own collections",
    has(f"{_FINDER}._reload_hack", "self fullname"),
    uses(f"{_FINDER}.__init__", "_n_configured_paths _n_cached_collection_paths"),
    uses(f"{_FINDER}.__init__", "_n_cached_collection_qualified_paths"),
)


def add(roots: list[str], collections: list[str]) -> None:
    """They come after the playbook's own collections, and before the configured ones."""
    finder = AnsibleCollectionConfig.collection_finder
    finder._n_configured_paths[:0] = roots
    finder._n_cached_collection_paths = finder._n_cached_collection_qualified_paths = None
    finder._reload_hack("ansible_collections")
    for collection in collections:
        package = f"ansible_collections.{collection}"
        finder._reload_hack(package.rpartition(".")[0])
        # An inventory plugin may have imported another copy. It keeps what it has.
        for name in [name for name in sys.modules if f"{name}.".startswith(f"{package}.")]:
            del sys.modules[name]
