"""Shows Ansible the collections that `turbod run` carries: turbod.core, and a cloud.common."""

from __future__ import annotations

import contextlib
import hashlib
import os
import sys

from ansible.utils.collection_loader import AnsibleCollectionConfig

from .client import run
from .core import collection_paths

STARTUP = os.path.join(os.path.dirname(os.path.abspath(__file__)), "startup")
_STAND_IN = "ansible_collections/cloud/common"


def add() -> None:
    ours = run.HANDOVER["collections"]
    with contextlib.suppress(ValueError):
        sys.path.remove(ours)  # see startup/sitecustomize.py
    roots = [ours]
    for root in AnsibleCollectionConfig.collection_paths:
        if root != ours and os.path.isdir(os.path.join(root, _STAND_IN)):
            with contextlib.suppress(OSError):
                roots.insert(0, _merged(ours, root))
            break
    collection_paths.add(roots, ["cloud.common", "turbod.core"])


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
