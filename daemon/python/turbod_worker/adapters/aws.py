"""amazon.aws and community.aws: keeps what botocore derives from its own data files.

Sessions, clients and connections are made anew by every task, from that task's arguments,
environment and files. So no credential, region or endpoint can pass from one task to the next,
except for the credentials of a role that the task would assume in just the same way.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import importlib
import os
import re
import sys
from typing import Any, Callable

from ..payload import Payload
from .aws_roles import AssumedRoles
from .base import Adapter
from .patches import Original, Patches

_UTILS = "ansible_collections.amazon.aws.plugins.module_utils."
_MAX_KEPT = 128  # of each kind
_MAX_CONTEXTS = 8
_CLIENT_CALL = re.compile(rb"""\.client\(\s*['"]([a-z0-9-]+)['"]""")


class Aws(Adapter):
    @classmethod
    def recognises(cls, payload: Payload) -> bool:
        ours = payload.fqn.split(".")[1:3] in (["amazon", "aws"], ["community", "aws"])
        source = payload.source(_UTILS + "botocore") or payload.source(_UTILS + "ec2")
        return ours and b"\ndef _boto3_conn(" in source and b"boto3.session.Session(" in source

    @classmethod
    def preload(cls, payload: Payload) -> None:
        """Parse the models that the module names, once for all the workers of a parallel play."""
        try:
            _install()
        except ImportError:
            return  # the module reports it
        loader = sys.modules["botocore.loaders"].Loader()
        loader.search_paths.append(os.path.join(_package_dir("boto3"), "data"))
        loader.load_data_with_path("endpoints")
        for service in set(_CLIENT_CALL.findall(payload.source(payload.fqn))):
            with contextlib.suppress(_botocore("exceptions").DataNotFoundError):
                loader.load_service_model(service.decode(), "service-2", api_version=None)

    def __init__(self) -> None:
        self._roles: AssumedRoles | None = None

    def before_call(self, payload: Payload) -> None:
        with contextlib.suppress(ImportError):  # the module reports it
            _install()
            self._roles = self._roles or AssumedRoles()

    def forget_logins(self) -> None:
        if self._roles is not None:
            self._roles.forget()

    def after_call(self) -> None:
        if self._roles is None:
            return
        self._roles.after_call()
        vars(sys.modules["boto3"])["DEFAULT_SESSION"] = None
        # debug_botocore_endpoint_logs leaves a handler that would collect every later request.
        logger = sys.modules["logging"].getLogger("botocore.endpoint")
        if logger.handlers:
            logger.handlers.clear()
            logger.setLevel(0)


@functools.lru_cache(maxsize=None)
def _install() -> None:
    importlib.import_module("boto3")
    for purpose, keep in {
        "botocore's data": _keep_data,
        "botocore's service models": _keep_models,
        "botocore's rule sets": _keep_rule_sets,
        "botocore's event handlers": _keep_handlers,
        "botocore's event names": _keep_aliases,
        "botocore's TLS contexts": _keep_trust,
    }.items():
        patches = Patches(purpose)
        with patches.guard():
            keep(patches)


def _botocore(name: str) -> Any:
    return importlib.import_module("botocore." + name)


def _package_dir(name: str) -> str:
    return os.path.dirname(sys.modules[name].__file__ or "")


class _Derived:
    """Values computed from the loader's data, kept for as long as it returns those very objects."""

    def __init__(self) -> None:
        self._kept: dict[tuple[int, ...], tuple[object, Any]] = {}

    def get(self, sources: tuple[object, ...], make: Callable[[], Any]) -> Any:
        key = tuple(map(id, sources))
        entry = self._kept.get(key)
        if entry is None:
            if len(self._kept) >= _MAX_KEPT:
                self._kept.clear()
            entry = self._kept[key] = sources, make()  # held, so that their ids stay theirs
        return entry[1]


def _keep_data(patches: Patches) -> None:
    """Share the loaders' caches, unless the user has models of their own, which may be edited."""
    packaged = (_package_dir("botocore") + "/", _package_dir("boto3") + "/")
    shared: dict[object, dict[Any, Any]] = {}

    def cache(loader: Any) -> Any:
        with patches.guard():
            paths = [path for path in loader.search_paths if path.startswith(packaged)]
            if not any(os.path.isdir(path) for path in loader.search_paths if path not in paths):
                return shared.setdefault((*paths, *loader.extras_types), {})
        return vars(loader)["_cache"]

    def own(loader: Any, value: Any) -> None:
        vars(loader)["_cache"] = value

    _botocore("loaders").Loader._cache = property(cache, own)


def _keep_models(patches: Patches) -> None:
    """Keep each service's model, and the hundreds of methods and exceptions made from it."""
    creator, factory = _botocore("client").ClientCreator, _botocore("errorfactory")
    models, errors = _Derived(), _Derived()

    def load_model(original: Original, *_: Any, **__: Any) -> Any:
        model = original()
        return models.get((model._service_description,), lambda: model)

    def per_model(kept: _Derived, original: Original, self: Any, model: Any) -> Any:
        def make_anonymously() -> Any:
            # A method's docstring holds the emitter, and through it the session's credentials.
            anonymous = copy.copy(self)
            del anonymous._event_emitter  # raises if it is now held under another name
            anonymous._event_emitter = _botocore("hooks").HierarchicalEmitter()
            return original.instead(anonymous, model)

        return copy.copy(kept.get((model,), make_anonymously))

    patches.wrap(creator, "_load_service_model", load_model)
    for name in ("_create_methods", "_create_name_mapping"):
        patches.wrap(creator, name, functools.partial(per_model, _Derived()))
    patches.wrap(
        factory.ClientExceptionsFactory,
        "_create_client_exceptions",
        lambda original, self, model: errors.get((model,), original),
    )


def _keep_rule_sets(patches: Patches) -> None:
    """A rule set is a pure function from a client's settings to its endpoint."""
    provider, kept = _botocore("endpoint_provider"), _Derived()
    patches.wrap(
        provider, "RuleSet", lambda original, **data: kept.get((*data.values(),), original)
    )


def _keep_handlers(patches: Patches) -> None:
    """Give each session a copy of the built-in event handlers, which are slow to register."""
    session, hooks = _botocore("session").Session, _botocore("hooks")
    builtin, kept = _botocore("handlers"), _Derived()

    def register_copy(original: Original, self: Any, events: Any) -> None:
        emitter = getattr(events, "_emitter", None)
        if type(emitter) is not hooks.HierarchicalEmitter or emitter._handlers._root["children"]:
            original()  # the caller brought hooks of its own
            return

        def first_time() -> Any:
            original()
            return copy.copy(emitter._handlers)

        emitter._handlers = copy.copy(kept.get(tuple(builtin.BUILTIN_HANDLERS), first_time))

    patches.wrap(session, "_register_builtin_handlers", register_copy)


def _keep_aliases(patches: Patches) -> None:
    """Share the table from old event names to new, which every session and client fills anew."""
    hooks = _botocore("hooks")
    standard = dict(hooks.EVENT_ALIASES)
    names: dict[str, str] = {}

    def start_shared(original: Original, self: Any, *_: Any, **__: Any) -> None:
        original()
        if self._event_aliases == standard:
            self._alias_name_cache = names

    patches.wrap(hooks.EventAliaser, "__init__", start_shared)


def _keep_trust(patches: Patches) -> None:
    """Keep a TLS context for each CA bundle's content. Parsing one costs more than most requests."""
    http = _botocore("httpsession")
    contexts: dict[bytes, Any] = {}

    def context_for(original: Original, session: Any) -> Any:
        # A context that is given a client certificate, or a proxy's, is one task's alone.
        if not session._verify or session._cert_file or session._proxy_config._proxies:
            return original()
        try:
            with open(http.get_cert_path(session._verify), "rb") as file:
                bundle = file.read()
        except OSError:
            return original()
        if bundle not in contexts:
            if len(contexts) >= _MAX_CONTEXTS:
                contexts.clear()
            contexts[bundle] = context = original()
            context.load_verify_locations = _once(context.load_verify_locations)
        return contexts[bundle]

    patches.wrap(http.URLLib3Session, "_get_ssl_context", context_for)


def _once(load: Callable[..., None]) -> Callable[..., None]:
    done = False

    def first_time(*args: Any, **kwargs: Any) -> None:
        nonlocal done
        if not done:
            load(*args, **kwargs)
            done = True

    return first_time
