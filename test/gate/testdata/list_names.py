"""Prints the features that need each name of this ansible-core. Argument: the plugins' directory."""

import importlib
import json
import pkgutil
import sys

sys.path.insert(0, sys.argv[1])
core = importlib.import_module("plugin_utils.core")
gate = importlib.import_module("plugin_utils.core.gate")

# To rename one of Python's own would break the hook in a way that no release of Ansible can.
PYTHONS = {"__init__", "sys", "time", "Popen"}

features, tried = {}, set()
for module in pkgutil.iter_modules(core.__path__):
    if module.name in ("hosts", "observed"):  # for turbod hosts and compare, and not for a run
        continue
    for feature in vars(importlib.import_module(f"plugin_utils.core.{module.name}")).values():
        for need in feature.needs if isinstance(feature, gate.Feature) else ():
            path = need.path.replace(":", ".").split(".")
            tried.update(need.mentions or path[-1:])
            for name in [*path, *need.mentions]:
                features.setdefault(name, []).append(feature.name)
print(json.dumps({name: features[name] for name in tried - PYTHONS}))
