"""Packs a lookup as a module payload, which is the only thing that turbo-client carries."""

from __future__ import annotations

import base64
import io
import json
import os
import zipfile
from typing import Any

from . import _runner

# turbo-client knows a wrapper by its digest, which protocol/ansiballz/shapes.go lists.
_WRAPPER_FILE = os.path.join(os.path.dirname(_runner.__file__), "_wrapper.txt")


def build(plugin: str, path: str, request: dict[str, Any]) -> bytes:
    """Return the payload for the lookup whose Python module is named plugin and lies at path."""
    parts = plugin.split(".")
    package = [*parts[:3], "turbod_lookup"]  # the collection's name selects the daemon
    folder = "/".join(package)
    files = {"/".join(package[:depth]) + "/__init__.py": b"" for depth in (1, 2, 3)}
    with open(_runner.__file__, "rb") as runner:
        files[f"{folder}/__init__.py"] = runner.read()
    files[f"{folder}/{parts[-1]}.py"] = b"from . import main\n\nmain()\n"
    # Where the worker's adapters can read the collection's sources.
    files["turbod_lookup_root"] = os.fsencode(path.rpartition("/ansible_collections/")[0])

    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    params = json.dumps(request).replace("\\", "\\\\").replace("'", "\\'")
    fqn = ".".join([*package, parts[-1]])
    with open(_WRAPPER_FILE, encoding="ascii") as file:
        wrapper = file.read()
    return (wrapper % (fqn, params, base64.b64encode(data.getvalue()).decode())).encode()
