"""Gives Ansible back the plugin paths that the user configured.

A task's result depends on this, so it uses no private name that a release could take away.
"""

from __future__ import annotations

import os
import sys
from typing import Any

import ansible.constants as C
from ansible.plugins import loader

from .gate import RELEASE

# The ways in which Ansible can be made to import the hook: a loader, its setting and its variable.
_WAYS_IN = (
    (loader.vars_loader, "DEFAULT_VARS_PLUGIN_PATH", "ANSIBLE_VARS_PLUGINS"),
    (loader.become_loader, "BECOME_PLUGIN_PATH", "ANSIBLE_BECOME_PLUGINS"),
)
_PLUGINS = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_ANY_COPY = "/turbod/core/plugins"

# From core 2.16 a scan of the vars plugins only fills a cache, which can be filled again.
FIRST_SCAN_IS_REPEATED = RELEASE >= (2, 16)
_first_scan_is_short = False
_copies = {_PLUGINS}


def _is_ours(directory: str) -> bool:
    """Another release's copy counts too: its plugins would mix its code with ours."""
    parent = os.path.dirname(os.path.abspath(directory))
    return parent in _copies or parent.endswith(_ANY_COPY)


def _search(plugins: Any, paths: list[str]) -> None:
    plugins.config = paths
    plugins.add_directory(os.devnull)  # the public way to empty a loader's caches


def restore(forget: bool) -> None:
    """A variable that names our directory hides ansible.cfg. Asks Ansible what it would have used."""
    global _first_scan_is_short
    for plugins, setting, variable in _WAYS_IN:
        given = os.environ.get(variable, "")
        if not remove_from(variable, f"{_PLUGINS}/vars"):
            continue
        try:
            setattr(C, setting, C.config.get_config_value(setting, variables=vars(C)))
        finally:
            if not forget:
                os.environ[variable] = given
        _search(plugins, [path for path in getattr(C, setting) if not _is_ours(path)])
        if plugins is loader.vars_loader and FIRST_SCAN_IS_REPEATED:
            # The scan that is importing us has listed its files already.
            list(plugins.all(class_only=True))
            for name in C.VARIABLE_PLUGINS_ENABLED:
                if name:
                    plugins.get(name)
        elif plugins is loader.vars_loader:
            _first_scan_is_short = True


def remove_from(variable: str, directory: str) -> bool:
    """Takes a directory out of a variable's list, and returns whether it was there."""
    given = os.environ.get(variable, "").split(os.pathsep)
    others = [path for path in given if os.path.abspath(path) != directory]
    if others == given:
        return False
    if len(given) > 1:
        os.environ[variable] = os.pathsep.join(others)
    else:
        del os.environ[variable]
    return True


def complete_first_scan(ours: object) -> None:
    """Up to core 2.15, the scan that imported us goes on to run the plugins that it listed before.

    Our plugin calls this in its turn, to put the user's own in the rest of that list.
    """
    global _first_scan_is_short
    if not _first_scan_is_short:
        return
    _first_scan_is_short = False
    for listed in sys._getframe(2).f_locals.values():
        if type(listed) is list and any(plugin is ours for plugin in listed):
            turn = listed.index(ours) + 1
            done = set(map(type, listed[:turn]))
            rest = [plugin for plugin in loader.vars_loader.all() if type(plugin) not in done]
            done.update(map(type, rest))
            listed[turn:] = rest + [plugin for plugin in listed if type(plugin) not in done]


def forget_connection_directories(found_in: str) -> None:
    """From now on, `local` is found where it is without turbod."""
    _copies.add(os.path.dirname(found_in))
    plugins, name = loader.connection_loader, "ansible.plugins.connection.local"
    if any(map(_is_ours, plugins.config)):
        _search(plugins, [path for path in plugins.config if not _is_ours(path)])
    if _is_ours(os.path.dirname(getattr(sys.modules.get(name), "__file__", ""))):
        del sys.modules[name]  # a local.py on the plugin path is given the builtin module's name
