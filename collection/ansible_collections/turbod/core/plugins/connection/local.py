"""turbod.core.local, which makes single hosts warm. On the connection plugin path, it loads the hook."""

from __future__ import annotations

DOCUMENTATION = """
name: local
short_description: Run tasks on the controller, warm
description:
  - Behaves as the builtin C(local) connection does, and has its options.
  - Sends module payloads to turbod, and does Ansible's temporary-directory chores without a shell.
author: The turbod project
extends_documentation_fragment:
  - connection_pipelining
"""

import importlib
import os
import sys
import types

_HERE = os.path.dirname(os.path.abspath(__file__))

# By path, because a project's collections_path may not lead to this collection.
_package = sys.modules.setdefault("turbod_controller", types.ModuleType("turbod_controller"))
vars(_package).setdefault("__path__", [os.path.join(os.path.dirname(_HERE), "plugin_utils")])

# The loader takes the options from here, and they must be those of the installed release.
Connection, globals()["DOCUMENTATION"] = importlib.import_module(
    "turbod_controller.hook"
).local_plugin(__name__, found_in=_HERE)
