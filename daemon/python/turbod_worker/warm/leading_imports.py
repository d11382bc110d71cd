"""Finds the imports that a module runs before it does anything else."""

from __future__ import annotations

import ast
import importlib.util
import re
import warnings
from typing import NamedTuple

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_FIRST_DEFINITION = re.compile(rb"^(?:def |class |async def |@)", re.MULTILINE)
_MAY_IMPORT = re.compile(rb"^(?:import|from|try)\b", re.MULTILINE)


class Import(NamedTuple):
    name: str
    members: tuple[str, ...] = ()


class Group(NamedTuple):
    """Imports that run in a row until one fails."""

    imports: list[Import]
    guarded: bool  # in a try, so the module goes on after a failure


def head(source: bytes) -> bytes:
    """Return the part of a module that has its top-level imports. Parsing it all costs as much as compiling it."""
    last = max((match.end() for match in _MAY_IMPORT.finditer(source)), default=0)
    definition = _FIRST_DEFINITION.search(source, last)
    return source[: definition.start()] if definition else source


def leading_imports(source: bytes, fqn: str) -> list[Group]:
    """Stop at the first statement that could change what a later import does, or whether it runs."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            body = ast.parse(source).body
    except (SyntaxError, ValueError):
        return []  # the call reports it
    package = fqn.rpartition(".")[0]
    groups = []
    for statement in body:
        group = Group([], isinstance(statement, ast.Try) and not _may_end_module(statement))
        groups.append(group)
        for node in statement.body if isinstance(statement, ast.Try) else [statement]:
            if isinstance(node, ast.Import):
                group.imports.extend(Import(alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                try:
                    name = importlib.util.resolve_name(
                        "." * node.level + (node.module or ""), package
                    )
                except (ImportError, ValueError):
                    return groups
                group.imports.append(Import(name, tuple(alias.name for alias in node.names)))
            elif not _inert(node):
                return groups
    return groups


def _inert(node: ast.stmt) -> bool:
    if isinstance(node, (*_DEFINITIONS, ast.Pass)):
        return True
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return _local(node) and not any(isinstance(inner, ast.Call) for inner in ast.walk(node))


def _local(node: ast.stmt) -> bool:
    """Report whether a statement only assigns to the module's own variables."""
    if isinstance(node, ast.Assign):
        return all(isinstance(target, ast.Name) for target in node.targets)
    return isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)


def _may_end_module(statement: ast.Try) -> bool:
    nodes = [node for handler in statement.handlers for node in handler.body]
    return not all(
        isinstance(node, (ast.Import, ast.ImportFrom)) or _inert(node) or _local(node)
        for node in nodes
    )
