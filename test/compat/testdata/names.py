"""usage: names.py MANUAL FILE...

Prints each name that the files define and the manual mentions, and the install role's variables.
"""

import ast
import re
import sys
from pathlib import Path

import yaml

manual = "".join(page.read_text() for page in Path(sys.argv[1]).glob("*.md"))
documented = {word for code in re.findall(r"`([^`\n]+)`", manual) for word in re.split(r"\W", code)}


def names(body, prefix=""):
    for node in body:
        if isinstance(node, (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)):
            yield prefix + node.name
        if isinstance(node, ast.ClassDef):
            yield from names(node.body, node.name + ".")
        if isinstance(node, (ast.Assign, ast.AnnAssign)):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from (prefix + target.id for target in targets if isinstance(target, ast.Name))


for path in map(Path, sys.argv[2:]):
    for name in names(ast.parse(path.read_text()).body):
        if name.rpartition(".")[2] in documented:
            print(path.name, name)

specs = Path("collection/ansible_collections/turbod/core/roles/install/meta/argument_specs.yml")
for name in yaml.safe_load(specs.read_text())["argument_specs"]["main"]["options"]:
    print("role", name)
