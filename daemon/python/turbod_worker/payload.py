"""A payload's code: the files of its zip, held in memory."""

from __future__ import annotations

import contextlib
import os
import zipfile
from pathlib import Path

# The top-level names in ansible-core's own module_utils. A playbook's or a
# role's module_utils directory shares their package, but is the user's code.
_CORE_UTILS = frozenset(
    """
    _internal _text ansible_release api basic common compat connection datatag distro embed errors facts
    json_utils parsing pycompat24 secrets service six splitter testing urls yumdnf
    """.split()
)

_TURBO = "ansible_collections.cloud.common.plugins.module_utils.turbo"
TURBO_MODULE = _TURBO + ".module"


# Our cloud.common's files, by their names in a payload. The original's would start its server.
_STAND_IN = {
    f"{_TURBO.replace('.', '/')}/{name}": (Path(__file__).parent / "stand_in" / name).read_bytes()
    for name in ("module.py", "exceptions.py")
}


class Payload:
    """Reading everything up front lets a call finish even if the runtime directory is deleted."""

    def __init__(self, path: str, fqn: str, known: dict[str, bytes] | None = None) -> None:
        """known holds files that are certain to be the same in this zip, and so need no unzipping."""
        known = known or {}
        self.path = path
        self.fqn = fqn
        with zipfile.ZipFile(path) as archive:
            self.files = {
                name: known.get(name) or archive.read(name) for name in archive.namelist()
            }
        if self.holds(TURBO_MODULE):
            self.files.update(_STAND_IN)
        # Set for a lookup, whose collection is not in the zip but under this directory.
        self.lookup_root = os.fsdecode(self.files.get("turbod_lookup_root", b""))

    def holds(self, module: str) -> bool:
        return module.replace(".", "/") + ".py" in self.files

    def collections(self) -> set[str]:
        """Return the names of those from which it holds code."""
        paths = [name.split("/", 3) for name in self.files]
        return {".".join(path[1:3]) for path in paths if path[0] == "ansible_collections"}

    @property
    def builtin(self) -> bool:
        return not self.fqn.startswith("ansible_collections.")

    def source(self, module: str) -> bytes:
        """Return the source of a module by its dotted name; empty if the payload lacks it."""
        stem = module.replace(".", "/")
        if self.lookup_root and ".plugins.module_utils." in module:
            with contextlib.suppress(OSError):
                return Path(f"{self.lookup_root}/{stem}.py").read_bytes()
        return self.files.get(stem + "/__init__.py") or self.files.get(stem + ".py", b"")


def is_payload_code(module: str) -> bool:
    return module.partition(".")[0] in ("ansible", "ansible_collections", "__main__")


def is_core(module: str) -> bool:
    """Report whether a dotted name lies in ansible-core's own module_utils."""
    parts = module.split(".")
    return parts[:2] == ["ansible", "module_utils"] and (len(parts) == 2 or parts[2] in _CORE_UTILS)
