"""Prints those of its arguments that exist. Each is a line of "names" in promised.txtar."""

import importlib
import operator
import sys
from pathlib import Path

import yaml
from ansible.plugins import loader


def python(module, name="__name__"):
    try:
        operator.attrgetter(name)(importlib.import_module(module))
    except (ImportError, AttributeError):
        return False
    return True


def plugin(kind, name):
    return getattr(loader, f"{kind}_loader").has_plugin(name)


def role(name, variable):
    collection, _, short = name.rpartition(".")
    [root] = importlib.import_module(f"ansible_collections.{collection}").__path__
    specs = yaml.safe_load(Path(root, "roles", short, "meta/argument_specs.yml").read_text())
    return variable in specs["argument_specs"]["main"]["options"]


for line in sys.argv[1:]:
    kind, *words = line.split()
    if {"python": python, "plugin": plugin, "role": role}[kind](*words):
        print(line)
