"""Turns turbod on. Ansible imports vars plugins in its main process, before it runs anything."""

from __future__ import annotations

DOCUMENTATION = """
name: hook
short_description: Run tasks warm, through turbod
description:
  - Sets no variable. Loading this plugin turns turbod on for the run.
author: The turbod project
"""

import importlib
import os
import sys
import types
from typing import Any

from ansible.plugins.vars import BaseVarsPlugin

_HERE = os.path.dirname(os.path.abspath(__file__))

# By path, because a project's collections_path may not lead to this collection.
_package = sys.modules.setdefault("turbod_controller", types.ModuleType("turbod_controller"))
vars(_package).setdefault("__path__", [os.path.join(os.path.dirname(_HERE), "plugin_utils")])
_hook = importlib.import_module("turbod_controller.hook")
_hook.install(found_in=_HERE)


class VarsModule(BaseVarsPlugin):
    is_stateless = True
    if not __name__.startswith("ansible_collections.") and _hook.FIRST_SCAN_IS_REPEATED:
        REQUIRES_ENABLED = True  # so Ansible never calls it

    def has_option(self, option: str) -> bool:
        _hook.complete_first_scan(self)
        return False

    def get_vars(self, loader: Any, path: str, entities: Any) -> dict[str, Any]:
        return {}


# With a list of hosts for an inventory, ansible-playbook reads its plays before any vars plugin,
# but after every become plugin. So `turbod run` names this directory for both.
BecomeModule = VarsModule
