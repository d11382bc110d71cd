"""Shows Ansible the collections that `turbod run` carries: turbod.core, and a cloud.common."""

from __future__ import annotations

import contextlib
import hashlib
import os

from ansible.utils.collection_loader import AnsibleCollectionConfig

from . import core_internals, run

_STAND_IN = "ansible_collections/cloud/common"


def add() -> None:
    ours = run.HANDOVER.get("collections")
    if not ours:
        return
    roots = [ours]
    for root in AnsibleCollectionConfig.collection_paths:
        if os.path.isdir(os.path.join(root, _STAND_IN)):
            with contextlib.suppress(OSError):
                roots.insert(0, _merged(ours, root))
            break
    core_internals.add_collection_paths(roots)


def _merged(ours: str, installed: str) -> str:
    """Ansible takes a collection from one place, so this one links to both, ours first."""
    root = os.path.join(ours, "merged", hashlib.sha256(os.fsencode(installed)).hexdigest()[:16])
    _link(*(os.path.join(top, _STAND_IN) for top in (ours, installed, root)))
    return root


def _link(ours: str, installed: str, target: str) -> None:
    """Only ever adds the same links, so concurrent runs are safe. A dangling one is a missing file."""
    os.makedirs(target, exist_ok=True)
    own = set(os.listdir(ours))
    names = own.union(os.listdir(installed) if os.path.isdir(installed) else ())
    for name in names - {"__pycache__"}:
        mine, theirs, path = (os.path.join(top, name) for top in (ours, installed, target))
        if name in own and os.path.isdir(mine):
            _link(mine, theirs, path)
        else:
            with contextlib.suppress(FileExistsError):
                os.symlink(mine if name in own else theirs, path)
