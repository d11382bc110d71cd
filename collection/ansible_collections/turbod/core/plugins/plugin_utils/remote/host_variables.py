"""Reads the values of turbod's host variables. A mistake raises AnsibleError."""

from __future__ import annotations

import posixpath

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean


def is_off(name: str, value: object) -> bool:
    try:
        return value is not None and not boolean(value)
    except TypeError:
        raise AnsibleError(f"turbod: {name} is not valid: use true or false") from None


def agent_dir(value: object) -> str:
    """Returns `turbod_agent_dir` as link/start.sh takes it."""
    text = "" if value is None else str(value).strip()
    if not text:
        return ""
    first, slash, rest = text.partition("/")
    if first not in ("", "~", "$HOME", "${HOME}") or not text.isprintable():
        raise AnsibleError(
            f"turbod: turbod_agent_dir is not valid: {text!r} is not a directory's absolute path"
            " on the host, such as /opt/turbod, or one that starts with ~/"
        )
    path = posixpath.normpath(slash + rest.lstrip("/")) if slash else "/"
    return ("~" + path).rstrip("/") if first else path
