"""Recognises module payloads. protocol/testdata/vectors.json holds it to package ansiballz."""

from __future__ import annotations

import os
import re

BUILTIN = "ansible.builtin"
HEAD_SIZE = 4096

_NAME = re.compile(rb"""['"]([\w.-]+)['"]""")


def is_payload(head: bytes) -> bool:
    return head.find(b"\n_ANSIBALLZ_WRAPPER = True", 0, HEAD_SIZE) >= 0


def is_run_by(payload: bytes, program: str) -> bool:
    shebang = b"#!" + os.fsencode(program)
    return payload.startswith((shebang + b"\n", shebang + b" "))


def _python_name(payload: bytes) -> str:
    for anchor in (b"\nmodule_fqn=", b" runpy.run_module(mod_name="):
        start = payload.find(anchor)
        found = _NAME.match(payload, start + len(anchor)) if start >= 0 else None
        if found:
            return found[1].decode()
    return ""


def names_of(payload: bytes) -> tuple[str, str]:
    """Returns the collection and the module. A wrong answer is safe: a daemon declines others' payloads."""
    parts = _python_name(payload).split(".")
    in_collection = len(parts) > 3 and parts[0] == "ansible_collections"
    collection = ".".join(parts[1:3]) if in_collection else BUILTIN
    return collection, f"{collection}.{parts[-1]}"


def read(path: str) -> bytes | None:
    """Returns the module payload that Ansible wrote to a local path, if that is what is there."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read() if is_payload(os.pread(file.fileno(), HEAD_SIZE, 0)) else None
    except OSError:
        return None
