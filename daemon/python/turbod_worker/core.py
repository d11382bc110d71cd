"""Every private name of ansible-core that the worker uses.

The first part is what Ansible's own wrapper uses to run a module. The daemon accepts only wrappers
that it knows, so those names are there. The second part is the state that core keeps for one task,
which a resident worker must reset. unknown_state() checks it in the payload's source, and a payload
that fails the check gets a forked worker.
"""

from __future__ import annotations

import importlib
import runpy
import sys
from typing import Any, Iterator, NamedTuple

from .payload import Payload, is_core

_UTILS = "ansible.module_utils."
BASIC = _UTILS + "basic"
INTERNAL = _UTILS + "_internal."
LOADER = INTERNAL + "_ansiballz._loader"  # from core 2.19
PROFILES = [f"{INTERNAL}_json._profiles._module_legacy_{way}" for way in ("c2m", "m2c")]
MODULE_NAME = "_module_fqn"  # among the module's globals


def run_module(fqn: str, zip_path: str, params: bytes) -> None:
    """Run a module as the wrappers of core 2.18 and earlier do."""
    basic: Any = importlib.import_module(BASIC)
    basic._ANSIBLE_ARGS = params
    names = {MODULE_NAME: fqn, "_modlib_path": zip_path}
    runpy.run_module(fqn, init_globals=names, run_name="__main__", alter_sys=True)


def run_through_loader(fqn: str, zip_path: str, params: bytes, **more: object) -> None:
    """Later payloads have their own entry point, which also reports exceptions."""
    importlib.import_module(LOADER).run_module(
        json_params=params, module_fqn=fqn, modlib_path=zip_path, extensions={}, **more
    )


class _State(NamedTuple):
    module: str
    name: str
    first_values: tuple[bytes, ...]  # as the source spells them
    comes_with: str  # a payload that holds this module must have the state


_WARNINGS, _SECRETS = _UTILS + "common.warnings", INTERNAL + "_secrets"
_TIMEOUT, _DISTRO = _UTILS + "facts.timeout", _UTILS + "distro._distro"
_NONE, _EMPTY = (b"None",), (b"[]", b"{}")
_STATE = (
    _State(BASIC, "_ANSIBLE_ARGS", _NONE, BASIC),
    _State(BASIC, "_ANSIBLE_PROFILE", _NONE, LOADER),
    _State(BASIC, "_PARSED_MODULE_ARGS", _NONE, LOADER),
    _State(INTERNAL + "_traceback", "_module_tracebacks_enabled_events", _NONE, LOADER),
    _State(_TIMEOUT, "GATHER_TIMEOUT", _NONE, _TIMEOUT),
    _State(_WARNINGS, "_global_warnings", _EMPTY, BASIC),
    _State(_WARNINGS, "_global_deprecations", _EMPTY, BASIC),
    _State(_DISTRO, "_distro", (b"LinuxDistribution()",), BASIC),
    _State(_SECRETS, "_secret_masker", (b"SecretMasker()",), _UTILS + "secrets"),
)


def unknown_state(payload: Payload) -> str:
    """Name state of the payload's core that forget_task() would miss; empty if there is none."""
    if b"\nclass AnsibleModule" not in payload.source(BASIC):
        return ""  # a lookup's payload, which holds no core
    for module, name, first_values, comes_with in _STATE:
        if payload.holds(comes_with):
            if _first_value(payload.source(module), name) not in first_values:
                return f"{module}.{name}"
    if payload.holds(_SECRETS) and not _is_known_masker(payload.source(_SECRETS)):
        return _SECRETS + ".SecretMasker"
    known = {(state.module, state.name) for state in _STATE}
    for file, source in payload.files.items():
        module = file[: -len(".py")].replace("/", ".")
        for name in _declared_global(source) if is_core(module) else ():
            if (module, name) not in known:
                return f"{module}.{name}"
    return ""


def _first_value(source: bytes, name: str) -> bytes:
    for follower in (b" =", b":"):
        start = source.find(b"\n" + name.encode() + follower) + 1
        if start:
            return _assigned(source[start : source.find(b"\n", start)])
    return b""


def _assigned(line: bytes) -> bytes:
    return line.partition(b" = ")[2].partition(b"#")[0].strip()


def _declared_global(source: bytes) -> Iterator[str]:
    for rest in source.split(b"    global ")[1:]:
        line = rest.partition(b"\n")[0].partition(b"#")[0].decode(errors="replace")
        names = [name.strip() for name in line.split(",")]
        if all(map(str.isidentifier, names)):  # otherwise it is prose
            yield from names


def _is_known_masker(source: bytes) -> bool:
    """Report whether it has a matcher, and besides only a lock and containers that start empty."""
    start = source.partition(b"\nclass SecretMasker")[2].partition(b"def __init__(")[2]
    lines = [line.strip() for line in start.partition(b"    def ")[0].splitlines()]
    others = [
        line
        for line in lines
        if line.startswith(b"self.")
        and _assigned(line) not in (*_EMPTY, b"set()", b"ForkSafeLock()")
    ]
    return [(line.split()[0], _assigned(line)[-2:]) for line in others] == [
        (b"self._matcher", b"()")
    ]


def _globals_of(module: str) -> dict[str, Any]:
    return getattr(sys.modules.get(module), "__dict__", {})


def notice_stores() -> list[Any]:
    """Return core's warnings and deprecations: lists up to core 2.18, then dicts."""
    found = _globals_of(_WARNINGS)
    return [found.get("_global_warnings", []), found.get("_global_deprecations", [])]


def forget_task() -> None:
    """Drop all that core keeps of the last task."""
    for state in _STATE:
        if state.first_values is _NONE and state.name in _globals_of(state.module):
            _globals_of(state.module)[state.name] = None
    for store in notice_stores():
        store.clear()
    _globals_of(_UTILS + "urls").get("LOADED_VERIFY_LOCATIONS", set()).clear()  # up to core 2.16
    _forget_secrets()
    _forget_distribution()


def _forget_secrets() -> None:
    """From core 2.22 a result reports only secrets that are new to the process's masker."""
    masker = _globals_of(_SECRETS).get("_secret_masker")
    if masker is None:
        return
    # In place, since others hold the masker, and around its lock, which hooks fork for good.
    for value in vars(masker).values():
        if isinstance(value, (set, dict, list)):
            value.clear()
    masker._matcher = type(masker._matcher)()


def _forget_distribution() -> None:
    """Core prefers an installed distro library to its own copy."""
    for module in ("distro.distro", "distro", _DISTRO):
        cache: Any = _globals_of(module).get("_distro")
        for name in list(getattr(cache, "__dict__", ())):
            if type(vars(type(cache)).get(name)).__name__ == "cached_property":
                delattr(cache, name)
