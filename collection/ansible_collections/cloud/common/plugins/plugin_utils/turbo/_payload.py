"""Packs a lookup as a module payload, which is the only thing that turbo-client carries."""

from __future__ import annotations

import base64
import io
import json
import os
import zipfile
from typing import Any

from . import _runner

# turbo-client knows a wrapper by its digest. This must stay the text in protocol/ansiballz/wrap.go.
WRAPPER = """#!/usr/bin/python
_ANSIBALLZ_WRAPPER = True
def _turbod_main(module_fqn, params, zip_data):
    import base64, runpy, sys, tempfile
    with tempfile.NamedTemporaryFile(suffix="_payload.zip") as archive:
        archive.write(base64.b64decode(zip_data))
        archive.flush()
        sys.path[:] = [archive.name] + [entry for entry in sys.path if entry]
        from ansible.module_utils import basic
        basic._ANSIBLE_ARGS = params.encode()
        names = dict(_module_fqn=module_fqn, _modlib_path=archive.name)
        runpy.run_module(module_fqn, init_globals=names, run_name="__main__", alter_sys=True)
    sys.exit("the module did not exit")
_turbod_main(
module_fqn='%s',
params='%s',
zip_data='%s',
)
"""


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
    return (WRAPPER % (fqn, params, base64.b64encode(data.getvalue()).decode())).encode()
