"""Tells compare what it must not print."""

from __future__ import annotations

from typing import Any, Iterator

import yaml  # type: ignore[import-untyped]  # Ansible's own requirement

from . import channel

_LEAST_INCIDENTAL = 4  # characters; a no_log task also has values such as "0" and "yes"
_BOOKKEEPING = ("_ansible", "ansible_loop_var")  # keys of Ansible's own
_vaults_seen: set[bytes] = set()


def tell(*secrets: str) -> None:
    if secrets:
        channel.send("secrets", secrets=channel.plain(secrets))


def tell_hidden(value: Any) -> None:
    """For the arguments or the result of a task with no_log, which later tasks may use."""
    tell(*{text for text in _leaves(channel.plain(value)) if len(text) >= _LEAST_INCIDENTAL})


def tell_vault(plaintext: bytes) -> None:
    """A vault holds one value, a file of variables, or any other file."""
    if plaintext in _vaults_seen:
        return
    text = plaintext.decode(errors="backslashreplace")
    lines = text.splitlines()
    found = {line for line in lines if len(lines) == 1 or not line.rstrip().endswith(":")}
    found.update(line.partition("=")[2] for line in lines)
    for loader in (yaml.BaseLoader, yaml.SafeLoader):  # a value as written, and as it is read
        try:
            found.update(_leaves(yaml.load(text, loader)))
        except (yaml.YAMLError, ValueError, RecursionError):
            continue
    tell(*found)
    _vaults_seen.add(plaintext)


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [item for key, item in value.items() if not str(key).startswith(_BOOKKEEPING)]
    if isinstance(value, list):
        for item in value:
            yield from _leaves(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
