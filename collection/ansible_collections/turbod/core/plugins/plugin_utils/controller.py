"""What is set up once in a controller, and what `turbod run` told it."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import sys
from typing import Any

from ansible.plugins.loader import callback_loader
from ansible.utils.collection_loader import AnsibleCollectionConfig

# See Handover in collection/launch. It is empty without `turbod run`.
_handover: dict[str, Any] = json.loads(os.environ.pop("TURBO_RUN", "") or "{}")

BUILD: str = _handover.get("build", "")
TALLY: str = _handover.get("tally", "")


def _find_client() -> str:
    named = os.environ.get("TURBO_CLIENT", "").strip()
    places = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    found = shutil.which(named or "turbo-client", path=places)
    return os.path.abspath(found) if found else ""


CLIENT = _find_client()


def prepare() -> None:
    """ansible-playbook imports connection plugins before it reads a playbook or loads callbacks."""
    _restore_environment(_handover.pop("changes", {}))
    if "collections" in _handover:
        _complete_stand_in(_handover.pop("collections"))
    callback_loader.add_directory(os.path.join(os.path.dirname(__file__), "..", "callback"))


def _restore_environment(changes: dict[str, dict[str, Any]]) -> None:
    """Ansible has read its paths by now, and tasks must see the user's own environment."""
    for name, change in changes.items():
        before = change["before"]
        if os.environ.get(name) != change["after"]:
            continue
        if name == "TURBO_CLIENT":  # plugins still find it in os.environ, but no child inherits it
            if before is None:
                os.unsetenv(name)
            else:
                os.putenv(name, before)
        elif before is None:
            del os.environ[name]
        else:
            os.environ[name] = before


def _complete_stand_in(ours: str) -> None:
    """Ansible takes a collection from one place, so ours links to what it would hide."""
    stand_in = os.path.join(ours, "ansible_collections/cloud/common")
    for root in AnsibleCollectionConfig.collection_paths:
        installed = os.path.join(root, "ansible_collections/cloud/common")
        if os.path.isdir(stand_in) and os.path.isdir(installed):
            if not os.path.samefile(installed, stand_in):
                _link_missing(installed, stand_in)
                return


def _link_missing(source: str, target: str) -> None:
    for entry in os.scandir(source):
        path = os.path.join(target, entry.name)
        if entry.name == "__pycache__" or os.path.islink(path):
            continue
        if entry.is_dir() and os.path.isdir(path):
            _link_missing(entry.path, path)
        else:
            with contextlib.suppress(FileExistsError):
                os.symlink(entry.path, path)


def count(outcome: str) -> None:
    """Adds "warm" or "cold REASON" to the counts that `turbod run` prints."""
    if TALLY:
        with contextlib.suppress(OSError), open(TALLY, "a") as file:
            file.write(outcome + "\n")
