"""The files that this process's imports depended on. The daemon retires it when one changes."""

from __future__ import annotations

import os
import site
import sys

from .payload import is_payload_code

# Read by libc, the loader or OpenSSL while Python starts or imports, where no hook sees it.
_SYSTEM_FILES = (
    "/etc/localtime",
    "/etc/ld.so.cache",
    "/usr/lib/locale/locale-archive",
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
)
_STDLIB = os.path.dirname(os.__file__) + "/"

_reported_modules: set[str] = set()
_reported_paths: set[str] = set()
_unreported: list[str] = []


def is_stdlib(origin: str | None) -> bool:
    """Report whether a module spec's origin lies in the standard library."""
    if origin in ("built-in", "frozen"):
        return True
    return bool(
        origin
        and (origin.startswith(_STDLIB) or "/lib-dynload/" in origin)
        and "-packages/" not in origin
    )


def note(path: str) -> None:
    if path not in _reported_paths:
        _reported_paths.add(path)
        _unreported.append(path)


def of_interpreter() -> bytes:
    """Return what Python's own start depended on, in the form of take()."""
    for path in (sys.executable, os.path.join(sys.prefix, "pyvenv.cfg"), *_SYSTEM_FILES):
        note(path)
    note(os.environ.get("SSL_CERT_FILE", ""))
    if site.ENABLE_USER_SITE:
        note(site.getusersitepackages() + "/")  # on sys.path only if it exists
    for entry in filter(os.path.isdir, sys.path):
        for name in os.listdir(entry) if os.access(entry, os.R_OK) else ():
            if name.endswith(".pth"):
                note(os.path.join(entry, name))
    return take()


def take() -> bytes:
    """Return the paths that are new since the last time, each ended by NUL. A search directory ends in a slash."""
    for entry in sys.path:
        if isinstance(entry, str) and not entry.endswith("_payload.zip"):
            note(entry if os.path.isfile(entry) else entry + "/")
    for name in sys.modules.keys() - _reported_modules:
        _reported_modules.add(name)
        origin = origin_of(name)
        if (
            origin
            and origin.startswith("/")
            and not is_payload_code(name)
            and not is_stdlib(origin)
        ):
            note(origin)
    paths = b"".join(os.fsencode(path) + b"\0" for path in _unreported if path.startswith("/"))
    _unreported.clear()
    return paths


def origin_of(name: str) -> str | None:
    """Return where an imported module came from, without waking a lazy one."""
    try:
        origin = object.__getattribute__(sys.modules[name], "__dict__")["__spec__"].origin
    except (AttributeError, KeyError):
        return None
    return origin if isinstance(origin, str) else None
