"""Spares Ansible's payload builder from parsing the same hundred files for every module.

The builder parses a file only to find its imports, and to see which of them are at the top level.
A file's outline is those imports and nothing else, so it gives the same answer, far sooner.
"""

from __future__ import annotations

import ast
import hashlib
import sys
from typing import Any, Iterator

from ...shared import bytecode
from ...store import OUTLINES, Store, key_of

_KEY = key_of(sys.version)  # which decides what parses, and what warns
_MAX_FILES = 3000


class _Unusual(Exception):
    """The builder must see the whole file."""


def _import_text(node: ast.Import | ast.ImportFrom) -> str:
    names = ", ".join(alias.name for alias in node.names)
    if isinstance(node, ast.Import):
        return f"import {names}"
    if "embed" in (*names.split(", "), (node.module or "").rpartition(".")[2]):
        raise _Unusual  # its assignments can name files to embed, from anywhere
    return f"from {'.' * node.level}{node.module or ''} import {names}"


def _imports(parent: ast.AST, prefix: str) -> Iterator[str]:
    for field in ("body", "handlers", "orelse", "finalbody", "cases"):
        for node in getattr(parent, field, ()):
            if field == "cases" and any(_imports(node, "")):
                raise _Unusual  # only some releases look inside `match`
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                yield prefix + _import_text(node)
            else:
                yield from _imports(node, "if 1: ")


class Outlines:
    """Stands in for `compile` during one build."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[str, str] = store.read_json(OUTLINES, _KEY) or {}
        self._new: dict[str, str] = {}
        self.ordinary = True  # every file has an outline, and none made Python warn

    def compile(self, source: Any, *arguments: Any) -> Any:
        digest = hashlib.sha256(source if isinstance(source, bytes) else source.encode())
        name = digest.hexdigest()[:32]
        if name in self._known:
            return compile(self._known[name], *arguments)
        tree = bytecode.if_silent(source, *arguments)
        if tree is None:
            self.ordinary = False
            return compile(source, *arguments)  # fail or warn as Ansible would
        try:
            outline = self._new[name] = "\n".join(_imports(tree, ""))
        except _Unusual:
            self.ordinary = False
            return tree
        return compile(outline, *arguments)

    def save(self) -> None:
        if self._new:
            merged = {**(self._store.read_json(OUTLINES, _KEY) or {}), **self._new}
            self._store.write_json(OUTLINES, _KEY, dict(list(merged.items())[-_MAX_FILES:]))
