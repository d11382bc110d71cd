"""Where Ansible compiles collections' Python, and parses plugins' documentation."""

from __future__ import annotations

import functools
from typing import Any, Callable

from ansible.plugins import loader

from .gate import RELEASE, Feature, has, module

_FINDER = "ansible.utils.collection_loader._collection_finder"
COLLECTIONS = Feature("keeping collections' bytecode", has(f"{_FINDER}:_AnsibleCollectionLoader"))
DOCUMENTATION = Feature(
    "keeping plugins' documentation",
    has("ansible.plugins.loader:AnsibleLoader", since=19),
    has(
        "ansible.module_utils._internal._datatag:_AnsibleTaggedStr._ansible_tags_mapping", since=19
    ),
)


def set_compiler(compiler: Callable[..., Any]) -> None:
    module(_FINDER).compile = compiler


class _DocumentationYaml:
    """Stands in for the yaml package in a module of Ansible's."""

    def __init__(
        self, real: Any, parse: Callable[[tuple[str, str], Callable[[], Any]], Any]
    ) -> None:
        self._real, self._parse = real, parse

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def load(self, stream: Any, Loader: Any) -> Any:
        parse = functools.partial(self._real.load, stream, Loader=Loader)
        if not isinstance(stream, str) or Loader is not vars(loader)["AnsibleLoader"]:
            return parse()
        # Tags say where a text is from and whether it is trusted, and pass to what is parsed from it.
        tags = sorted(map(repr, getattr(stream, "_ansible_tags_mapping", {}).values()))
        return self._parse(("".join(stream), repr(tags)), parse)


def wrap_documentation_parser(parse: Callable[[tuple[str, str], Callable[[], Any]], Any]) -> None:
    """From core 2.19, whose tags make this slow. `parse` gets a key and the real parser."""
    for user in (loader, module("ansible.utils.plugin_docs")):
        if RELEASE >= (2, 19) and hasattr(user, "yaml"):
            user.yaml = _DocumentationYaml(user.yaml, parse)
