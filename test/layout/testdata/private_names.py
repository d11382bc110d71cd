"""Prints each private name that the hook takes from elsewhere without the gate. Argument: its directory."""

import ast
import pathlib
import re
import sys

# Of Python's standard library, and of botocore, whose use botocore_data.py checks as it goes.
NOT_ANSIBLES = set(
    """_replace _asdict _fields _make _exit _getframe _data _fd _filters_mutated
    _alias_event_name _alias_name_cache _event_aliases""".split()
)
PRIVATE = re.compile(r"_[A-Za-z]\w*")


def is_call(node, *functions):
    name = isinstance(node, ast.Call) and getattr(node.func, "id", getattr(node.func, "attr", ""))
    return name in functions


def texts(node):
    for each in ast.walk(node):
        if isinstance(each, ast.Constant) and isinstance(each.value, str):
            yield each.value


def taken(node):
    """Yields the names that one node takes from another object or module."""
    if isinstance(node, ast.Attribute):
        yield node.attr
    elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("ansible"):
        yield from [*node.module.split("."), *(alias.name for alias in node.names)]
    elif isinstance(node, ast.Import):
        for alias in node.names:
            yield from alias.name.split(".") if alias.name.startswith("ansible") else ()
    elif is_call(node, "getattr", "hasattr", "setattr", "delattr", "get"):
        yield from (each.value for each in node.args if isinstance(each, ast.Constant))
    elif isinstance(node, ast.Subscript):
        yield from texts(node.slice)
    elif isinstance(node, ast.Constant) and re.fullmatch(r"ansible\.[\w.]+", str(node.value)):
        yield from node.value.split(".")


def own_names(tree):
    """Those that the file gives its own objects."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef):
            for each in ast.walk(node):
                if isinstance(each, ast.FunctionDef):
                    yield each.name
                elif isinstance(each, (ast.Attribute, ast.Name)) and type(each.ctx) is ast.Store:
                    if getattr(getattr(each, "value", None), "id", "self") == "self":
                        yield getattr(each, "attr", None) or each.id


def declared(tree):
    for node in tree.body:
        if isinstance(node, ast.Assign):  # a Feature, or a path that one uses
            for text in texts(node):
                yield from re.findall(r"\w+", text)


top = pathlib.Path(sys.argv[1])
for path in sorted(top.rglob("*.py")):
    tree = ast.parse(path.read_text())
    own = set(own_names(tree))
    allowed = NOT_ANSIBLES | set(declared(tree) if path.parent.name == "core" else ())
    for node in ast.walk(tree):
        if "shared" in path.relative_to(top).parts and "ansible" not in ast.dump(node):
            continue  # it imports only the standard library, whose private names the recorder needs
        if getattr(getattr(node, "value", None), "id", "") == "self":
            if getattr(node, "attr", "") in own:
                continue
        for name in taken(node):
            if PRIVATE.fullmatch(str(name)) and name not in allowed:
                print(f"{path.relative_to(top)}:{node.lineno}: {name}")
