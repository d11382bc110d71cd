"""The kinds of thing that an import can read, and how to read each again."""

from __future__ import annotations

import contextlib
import grp
import os
import pwd
from typing import Any, Callable, Tuple

from .. import stamps

Read = Tuple[str, Any]  # a kind, and its subject

VARIABLE = "variable"  # by name
ENVIRONMENT = "environment"  # all of it
DIRECTORY = "directory"  # the working directory
UMASK = "umask"
SYSTEM = "system"  # the subject is a key of QUESTIONS, and its arguments

# The subject of these is an absolute path.
CONTENT = "content"  # or its size or times
EXISTENCE = "existence"  # with its type, permissions and link target
LISTING = "listing"
MODULES = "modules"  # those names in a directory that can be imported
WRITTEN = "written"  # the import made it, and may count on it being there
PATHS = frozenset((CONTENT, EXISTENCE, LISTING, MODULES, WRITTEN))

# The real functions, taken before any spy stands in their place.
QUESTIONS: dict[tuple[str, str], Callable[..., Any]] = {
    (module.__name__, name): getattr(module, name)
    for module, names in (
        (os, "uname cpu_count getlogin getgrouplist"),
        (pwd, "getpwuid getpwnam getpwall"),
        (grp, "getgrgid getgrnam getgrall"),
    )
    for name in names.split()
    if hasattr(module, name)
}
getcwd, readlink = os.getcwd, os.readlink
_stat, _umask = os.stat, os.umask

# os.environ's own dict, even if code replaces os.environ. It compares and copies a hundred times faster.
environ: dict[bytes, bytes] = os.environ._data  # type: ignore[attr-defined]


def answer(read: Read) -> object:
    """Return what the read would find now. A missing path or account gives None."""
    kind, subject = read
    try:
        return _ANSWERS[kind](subject)
    except (OSError, KeyError, ValueError, TypeError, OverflowError):
        return None


def _existence(path: str) -> object:
    """A link that leads nowhere gives its target alone."""
    target = None
    with contextlib.suppress(OSError):
        target = readlink(path)
    try:
        info = _stat(path)
    except OSError:
        return target
    return info.st_mode, info.st_uid, info.st_gid, target


def umask() -> int:
    mask = _umask(0o077)
    _umask(mask)
    return mask


_ANSWERS: dict[str, Callable[[Any], object]] = {
    VARIABLE: lambda name: environ.get(os.fsencode(name)),
    ENVIRONMENT: lambda _: dict(environ),
    DIRECTORY: lambda _: getcwd(),
    UMASK: lambda _: umask(),
    SYSTEM: lambda question: QUESTIONS[question[0]](*question[1]),
    CONTENT: stamps.of_file,
    EXISTENCE: _existence,
    LISTING: stamps.of_listing,
    MODULES: stamps.of_listing,
    WRITTEN: lambda _: None,
}
