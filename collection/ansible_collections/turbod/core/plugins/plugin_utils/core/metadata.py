"""Where Ansible parses collections' runtime.yml. Importing this loads nothing more of Ansible."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

from .gate import Feature, has, module

_FINDER = "ansible.utils.collection_loader._collection_finder"
METADATA = Feature(
    "keeping collections' metadata", has(f"{_FINDER}:_meta_yml_to_dict"), read_source=True
)


def set_parser(parser: Callable[[Any, Callable[[], Any]], Any]) -> None:
    """`parser` gets the text of a runtime.yml, and the real parser. It replaces any earlier one."""
    names = vars(module(_FINDER))
    real = inspect.unwrap(names["_meta_yml_to_dict"])

    @functools.wraps(real)
    def parse(text: Any, name: Any) -> Any:
        return parser(text, lambda: real(text, name))

    names["_meta_yml_to_dict"] = parse
