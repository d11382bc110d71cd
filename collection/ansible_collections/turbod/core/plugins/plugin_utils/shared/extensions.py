"""The compiled extensions whose import may be shared. No hook sees what any other does as it loads.

Each has passed the trace of system calls in test/imports/complete_test.go.
"""

from __future__ import annotations

import os

_DEFINES = "it only defines types and functions"
_TRACED = {
    "_cffi_backend": _DEFINES,
    "aiohttp._http_parser": _DEFINES,
    "aiohttp._http_writer": _DEFINES,
    "aiohttp._websocket.mask": _DEFINES,
    "aiohttp._websocket.reader_c": _DEFINES,
    "charset_normalizer.cd": _DEFINES,
    "charset_normalizer.md": _DEFINES,
    "cryptography.hazmat.bindings._rust": "OpenSSL's files are watched, and it notices a fork",
    "frozenlist._frozenlist": _DEFINES,
    "markupsafe._speedups": _DEFINES,
    "multidict._multidict": _DEFINES,
    "propcache._helpers_c": _DEFINES,
    "psutil._psutil_linux": "it reads two variables, whose names are in its file",
    "psycopg_binary._psycopg": _DEFINES,
    "psycopg_binary.pq": "libpq reads its files and variables for each connection",
    "pydantic_core._pydantic_core": "its random values only seed hash tables",
    "yaml._yaml": _DEFINES,
    "yarl._quoting_c": _DEFINES,
    # The SDKs use these where they are installed. The tests' environments lack them.
    "_brotli": _DEFINES,
    "_ruamel_yaml": _DEFINES,
    "bcrypt._bcrypt": _DEFINES,
    "charset_normalizer.md__mypyc": _DEFINES,
    "81d243bd2c585b0f4821__mypyc": "the same, under the name that charset_normalizer 3.4.6 gives it",
    "lxml._elementpath": _DEFINES,
    "lxml.etree": "it reads one variable, whose name is in its file, and seeds a hash table",
    "msgpack._cmsgpack": _DEFINES,
    "netifaces": _DEFINES,
    "psutil._psutil_posix": _DEFINES,
    "rpds.rpds": "its random values only seed hash tables",
    "simplejson._speedups": _DEFINES,
    "wrapt._wrappers": _DEFINES,
    "zstandard.backend_c": _DEFINES,
}
# Those that call getenv as they load.
_READ_VARIABLES = ("cryptography.hazmat.bindings._rust", "lxml.etree", "psutil._psutil_linux")
_STANDARD = os.path.dirname(os.__file__) + "/"


def is_stdlib(origin: str | None) -> bool:
    """Report whether a module's origin, or a code object's file, lies in the standard library."""
    if not origin or "-packages/" in origin:
        return False
    built_in = origin in ("built-in", "frozen") or origin.startswith("<frozen")
    return built_in or origin.startswith(_STANDARD) or "/lib-dynload/" in origin


def is_shareable(name: str, path: str) -> bool:
    return is_stdlib(path) or name in _TRACED


def reads_variables(name: str) -> bool:
    return name in _READ_VARIABLES
