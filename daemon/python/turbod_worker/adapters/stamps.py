"""Values that change whenever some files do."""

from __future__ import annotations

import contextlib
import importlib
import os
import stat
from typing import Iterable

from ..shared.stamps import of_file as of_file

_MAX_READ = 1 << 20

# Where core's urls.py looks for authorities, besides OpenSSL's own places.
_TRUSTED = (
    *("/etc/ssl/certs", "/etc/pki/ca-trust/extracted/pem", "/etc/pki/tls/certs"),
    *("/usr/share/ca-certificates/cacert.org", "/etc/ansible"),
)


def of_contents(paths: Iterable[str]) -> tuple[object, ...]:
    """A file that is written again with the same bytes has not changed. A folder stands for its files."""
    return tuple((path, _of_content(path)) for path in _with_entries(paths))


def of_folders(paths: Iterable[str]) -> tuple[object, ...]:
    """As of_contents, for files that are too many or too large to read for each task."""
    return tuple((path, of_file(path)) for path in _with_entries(paths))


def of_authorities() -> tuple[object, ...]:
    """Cover every certificate authority that the system trusts."""
    defaults = importlib.import_module("ssl").get_default_verify_paths()
    folders = {os.path.realpath(folder) for folder in (defaults.capath, *_TRUSTED) if folder}
    return of_folders([defaults.cafile or "", *sorted(folders)])


def _with_entries(paths: Iterable[str]) -> list[str]:
    found = []
    for path in paths:
        found.append(path)
        with contextlib.suppress(OSError, ValueError):
            found += [f"{path}/{name}" for name in sorted(os.listdir(path))]
    return found


def _of_content(path: str) -> object:
    try:
        info = os.stat(path)
        if not stat.S_ISREG(info.st_mode):
            return stat.S_IFMT(info.st_mode)  # reading a pipe would take its data
        if info.st_size > _MAX_READ:
            return of_file(path)
        with open(path, "rb") as file:
            return importlib.import_module("hashlib").sha256(file.read()).digest()
    except (OSError, ValueError):
        return None
