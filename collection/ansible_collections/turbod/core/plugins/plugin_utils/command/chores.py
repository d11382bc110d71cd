"""Ansible's housekeeping commands, done without a shell.

Each chore returns the command's output, or None to leave the command to the shell, which then
reports any error in its own words.
"""

from __future__ import annotations

import os
import pwd
import re
import shutil
import stat
from typing import Callable, NamedTuple

_PATH = r"/[\w@%+=:,./-]*"  # nothing in it means anything to a shell
_PLAIN_PATH = re.compile(_PATH, re.ASCII)


def _home(user: str) -> str | None:
    home = pwd.getpwnam(user).pw_dir if user else os.environ["HOME"]
    return home + "\n" if _PLAIN_PATH.fullmatch(home) else None


def _make_directory(parent: str, path: str, name: str) -> str | None:
    if os.path.dirname(path) != parent.rstrip("/"):
        return None
    umask = os.umask(0o077)  # a mode would not reach the parents
    try:
        os.makedirs(path)
    finally:
        os.umask(umask)
    return f"{name}={path}\n"


def _permit(letters: str, paths: str) -> str:
    bits = stat.S_IXUSR if letters == "x" else stat.S_IRWXU
    for path in paths.split():
        os.chmod(path, stat.S_IMODE(os.stat(path).st_mode) | bits)
    return ""


def _remove(path: str) -> str:
    try:
        os.rmdir(path)
    except OSError:
        shutil.rmtree(path)
    return ""


def _discover(platform: str, queries: str) -> str | None:
    """Answers `command -v` only where all shells agree."""
    folders = os.environ["PATH"].split(":")
    if not all(folder.startswith("/") and not folder.endswith("/") for folder in folders):
        return None
    lines = ["PLATFORM", os.uname().sysname, "FOUND"] if platform else ["FOUND"]
    for name in queries.split("'")[1::2]:
        if not os.path.basename(name).startswith("python") or name.find("/") > 0:
            return None
        candidates = [name] if "/" in name else [f"{folder}/{name}" for folder in folders]
        path = next((path for path in candidates if os.access(path, os.F_OK)), None)
        if path is not None:
            if not os.path.isfile(path) or not os.access(path, os.X_OK):
                return None
            lines.append(path)
    return "\n".join([*lines, "ENDFOUND\n"])


# Each kind of chore, by its exact form and by what does it with that form's groups.
_KINDS: dict[str, tuple[str, Callable[..., str | None]]] = {
    "home": (r"echo ~((?:[A-Za-z_][\w.-]*)?)", _home),
    "mkdir": (
        rf'\( umask 77 && mkdir -p "` echo ({_PATH}) `" ?&& mkdir "` echo ({_PATH}) `"'
        r' && echo ([\w.-]+)="` echo \2 `" \)',
        _make_directory,
    ),
    "chmod": (rf"chmod u\+(x|rwx)((?: {_PATH})+)", _permit),
    "remove": (rf"rm -f -r ({_PATH}/ansible-tmp-[\d.-]+/?) > /dev/null 2>&1", _remove),
    "discover": (
        r"(echo PLATFORM; uname; )?echo FOUND; ((?:command -v '[\w./-]+'; )+)echo ENDFOUND",
        _discover,
    ),
}
_FORMS = {kind: re.compile(form, re.ASCII) for kind, (form, _) in _KINDS.items()}


class Chore(NamedTuple):
    kind: str
    parts: tuple[str, ...]


def parse(script: str) -> Chore | None:
    for kind, form in _FORMS.items():
        found = form.fullmatch(script)
        if found:
            return Chore(kind, found.groups(""))
    return None


def perform(chore: Chore) -> str | None:
    """Does the chore on this machine."""
    try:
        return _KINDS[chore.kind][1](*chore.parts)
    except (OSError, KeyError):
        return None
