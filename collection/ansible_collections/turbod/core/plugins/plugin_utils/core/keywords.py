"""Shorter ways to the keywords of tasks, blocks and play contexts, which are read by the thousand.

Each answers only where core would give an object's own value or the default.
"""

from __future__ import annotations

from typing import Any, Iterator

from .gate import Feature, has, module, uses

_FIELDS, _BASE = "ansible.playbook.attribute", "ansible.playbook.base"
KEYWORDS = Feature(
    "reading keywords quickly",
    uses(f"{_FIELDS}:FieldAttribute.__get__", "_squashed _finalized Sentinel", since=19),
    uses(f"{_FIELDS}:FieldAttribute.__get__", "_get_parent_attribute _get_attr_", since=19),
    uses(f"{_FIELDS}:Attribute.__get__", "_get_attr_", since=19),
    uses("ansible.playbook.block:Block.__init__", "_play _role _parent _dep_chain", since=19),
    has(f"{_BASE}:FieldAttributeBase.fattributes", since=19),
)
_COMPUTED = "_get_attr_"  # starts the name of a method that stands for a keyword


def _family(kind: type) -> Iterator[Any]:
    yield kind
    for each in kind.__subclasses__():
        yield from _family(each)


def _is_set_above(owner: Any, slot: str, unset: object) -> bool:
    """Looks at all from which a keyword could be inherited, and more."""
    while owner is not None:
        held = owner.__dict__
        if held.get(slot, unset) is not unset:
            return True
        if "_play" in held:
            for other in (held["_play"], held.get("_role"), *(held.get("_dep_chain") or ())):
                if other is not None and other.__dict__.get(slot, unset) is not unset:
                    return True
        owner = held.get("_parent")
    return False


class _Slots(dict):  # type: ignore[type-arg]
    """Where an object holds each keyword."""

    def __missing__(self, name: str) -> str:
        return self.setdefault(name, f"_{name}")


def hasten() -> None:
    fields, base = module(_FIELDS), module(_BASE).FieldAttributeBase
    unset, real_own, real_inherited = (
        fields.Sentinel,
        fields.Attribute.__get__,
        fields.FieldAttribute.__get__,
    )
    real_set, listing = fields.Attribute.__set__, vars(base)["fattributes"]
    inherits: dict[type, bool] = {}  # of the classes that we know; a plugin may add others
    slots = _Slots()

    for kind in list(_family(base)):
        kind.fattributes = listing.__get__(None, kind)
        if not any(name.startswith(_COMPUTED) for name in dir(kind)):
            inherits[kind] = hasattr(kind, "_get_parent_attribute")

    def subclassed(kind: Any) -> None:
        kind.fattributes = listing

    def get_own(self: Any, owner: Any, kind: Any = None) -> Any:
        if type(owner) in inherits:
            value = owner.__dict__.get(slots[self.name], unset)
            if value is not unset:
                return value
        return real_own(self, owner, kind)

    def get_inherited(self: Any, owner: Any, kind: Any = None) -> Any:
        has_parents = inherits.get(type(owner))
        if has_parents is not None:
            held, slot = owner.__dict__, slots[self.name]
            is_final = not has_parents or held.get("_squashed") or held.get("_finalized")
            if is_final or not self.extend:
                value = held.get(slot, unset)
                if value is not unset:
                    return value
                if is_final or not _is_set_above(owner, slot, unset):
                    return self.default() if callable(self.default) else self.default
        return real_inherited(self, owner, kind)

    def set_own(self: Any, owner: Any, value: Any) -> None:
        if self.alias is None and type(owner) in inherits:
            owner.__dict__[slots[self.name]] = value
        else:
            real_set(self, owner, value)

    base.__init_subclass__ = classmethod(subclassed)
    fields.Attribute.__get__, fields.FieldAttribute.__get__ = get_own, get_inherited
    fields.Attribute.__set__ = set_own
