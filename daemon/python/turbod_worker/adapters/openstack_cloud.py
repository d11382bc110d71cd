"""openstack.cloud: lends each task the Keystone token that an earlier one got in the same way.

Every task still reads clouds.yaml and builds its own connection object. Before each use of a
token, Keystone must confirm that a new one would say the same.
"""

from __future__ import annotations

import contextlib
import copy
import importlib
import os
import sys
from typing import Any

from .. import events
from ..payload import Payload
from . import keystone_check, stamps, tokens
from .base import Adapter
from .connections import Urllib3Connections
from .patches import Original, Patches

_HELPER = "ansible_collections.openstack.cloud.plugins.module_utils.openstack"
# These hold all of their secret in their attributes. A one-time password, say, does not qualify.
# Nor does another token, whose revocation leaves those that were made from it valid.
_METHODS = ("PasswordMethod", "ApplicationCredentialMethod")
_PLUGIN_STATE = ("auth_ref", "auth_methods", "_lock", "_discovery_cache")
# Those that enable_logging, in openstacksdk's _log.py, gives handlers.
_LOGGERS = """
    openstack urllib3 stevedore keystoneauth keystoneauth.discovery keystoneauth.identity.base
    keystoneauth.identity.generic.base
    """.split()


class OpenstackCloud(Adapter):
    call_hooks = ("openstack.",)  # each Connection registers its close

    @classmethod
    def recognises(cls, payload: Payload) -> bool:
        ours = payload.fqn.startswith("ansible_collections.openstack.cloud.")
        return ours and b"sdk.connect(" in payload.source(_HELPER)

    @classmethod
    def preload(cls, payload: Payload) -> None:
        """The helper imports the SDK inside a function, so each parallel worker would do it."""
        with contextlib.suppress(ImportError):  # the module reports it
            importlib.import_module("openstack")

    def __init__(self) -> None:
        self._patches = Patches("Keystone tokens")
        self._connections = Urllib3Connections()
        self._tokens = tokens.Tokens()
        self._served: list[Any] = []  # this call's plugins
        self._search: _SearchPaths | None = None
        self._loggers: list[tuple[Any, int, list[Any]]] = []

    def before_call(self, payload: Payload) -> None:
        if self._search is None:
            try:
                importlib.import_module("openstack")
            except ImportError:
                return  # the module reports it
            self._search = _SearchPaths()
            self._connections.install()
            with self._patches.guard():
                plugin = importlib.import_module("keystoneauth1.identity.v3").Auth
                self._patches.wrap(plugin, "get_auth_ref", self._authenticate)
        self._search.begin_here()
        loggers = map(sys.modules["logging"].getLogger, _LOGGERS)
        self._loggers = [(logger, logger.level, list(logger.handlers)) for logger in loggers]

    def forget_logins(self) -> None:
        self._tokens.clear()

    def after_call(self) -> None:
        self._served.clear()
        self._connections.collect()
        # sdk_log_path leaves handlers that would log every later task.
        for logger, level, handlers in self._loggers:
            for handler in [handler for handler in logger.handlers if handler not in handlers]:
                logger.removeHandler(handler)
                handler.close()
            logger.setLevel(level)
        # A profile that is named by its URL is fetched once for each process.
        profiles = getattr(sys.modules.get("openstack.config.vendors"), "_VENDOR_DEFAULTS", {})
        if any("://" in name for name in profiles):
            profiles.clear()

    def _authenticate(self, original: Original, plugin: Any, session: Any, **_: Any) -> Any:
        """This is Identity v3's one way to a token. The generic plugins delegate to it."""
        key = _key(plugin, session)
        # A plugin that asks again has had its token refused. A log must show the login.
        again = any(plugin is served for served in self._served)
        self._served.append(plugin)
        kept = None if again or _is_logged() else self._tokens.get(key)
        if kept and keystone_check.is_as_new(plugin, session, kept):
            events.login_reused()
            return copy.deepcopy(kept)
        self._tokens.forget(key)
        access = original()
        events.login_made()
        if key is not None:
            self._tokens.keep(key, copy.deepcopy(access), access.expires.timestamp())
        return access


class _SearchPaths:
    """openstacksdk's config/loader.py lists the working directory of its import as the first place
    for clouds.yaml, and adds OS_CLIENT_CONFIG_FILE to that list for every connection."""

    def __init__(self) -> None:
        loader: Any = importlib.import_module("openstack.config.loader")
        first, *others = loader.CONFIG_SEARCH_PATH
        self._lists = []
        for paths in (loader.CONFIG_FILES, loader.SECURE_FILES, loader.VENDOR_FILES):
            local = len(paths) // (1 + len(others))
            if {os.path.dirname(path) for path in paths[:local]} != {first}:
                raise ValueError("the search does not begin in the working directory")
            names = [os.path.basename(path) for path in paths[:local]]
            self._lists.append((paths, names, paths[local:]))

    def begin_here(self) -> None:
        try:
            here = os.getcwd()
        except OSError:
            here = os.path.expanduser("~")  # where the module is about to go
        for paths, names, others in self._lists:
            paths[:] = [os.path.join(here, name) for name in names] + others


def _is_logged() -> bool:
    logging: Any = sys.modules["logging"]
    handlers = logging.getLogger("keystoneauth").handlers
    return any(not isinstance(handler, logging.NullHandler) for handler in handlers)


def _key(plugin: Any, session: Any) -> object:
    """Return None for a login that cannot be kept.

    The library's get_cache_id will not do: it leaves out the system scope and the client certificate.
    """
    methods = [(type(method).__name__, vars(method)) for method in plugin.auth_methods]
    if not methods or any(name not in _METHODS for name, _ in methods):
        events.degraded("token_not_kept", "this kind of Keystone login is made for every task")
        return None
    settings = {name: value for name, value in vars(plugin).items() if name not in _PLUGIN_STATE}
    certificate = session.cert if isinstance(session.cert, tuple) else [session.cert]
    return repr((methods, settings)), stamps.of_contents(filter(None, certificate))
