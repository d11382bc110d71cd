"""amazon.aws and community.aws: keeps what botocore derives from its own data files.

Sessions, clients and connections are made anew by every task, from that task's arguments,
environment and files. So no credential, region or endpoint can pass from one task to the next.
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
from .base import Adapter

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
        _install()
        loader = sys.modules["botocore.loaders"].Loader()
        loader.search_paths.append(os.path.join(_package_dir("boto3"), "data"))
        loader.load_data_with_path("endpoints")
        for service in set(_CLIENT_CALL.findall(payload.source(payload.fqn))):
            loader.load_service_model(service.decode(), "service-2", api_version=None)

    def before_call(self, payload: Payload) -> None:
        with contextlib.suppress(ImportError):  # the module reports it
            _install()

    def after_call(self) -> None:
        if "boto3" not in sys.modules:
            return
        vars(sys.modules["boto3"])["DEFAULT_SESSION"] = None
        # debug_botocore_endpoint_logs leaves a handler that would collect every later request.
        logger = sys.modules["logging"].getLogger("botocore.endpoint")
        if logger.handlers:
            logger.handlers.clear()
            logger.setLevel(0)


@functools.lru_cache(maxsize=None)
def _install() -> None:
    importlib.import_module("boto3")
    parts = (_keep_data, _keep_models, _keep_rule_sets, _keep_handlers, _keep_aliases, _keep_trust)
    for keep in parts:
        try:
            keep()
        except (ImportError, AttributeError):
            pass  # this botocore lacks the part, and does that work for each task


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


def _keep_data() -> None:
    """Share the loaders' caches, unless the user has models of their own, which may be edited."""
    packaged = (_package_dir("botocore") + "/", _package_dir("boto3") + "/")
    shared: dict[object, dict[Any, Any]] = {}

    def cache(loader: Any) -> Any:
        paths = [path for path in loader.search_paths if path.startswith(packaged)]
        if any(os.path.isdir(path) for path in loader.search_paths if path not in paths):
            return vars(loader)["_cache"]
        return shared.setdefault((*paths, *loader.extras_types), {})

    def own(loader: Any, value: Any) -> None:
        vars(loader)["_cache"] = value

    _botocore("loaders").Loader._cache = property(cache, own)


def _keep_models() -> None:
    """Keep each service's model, and the hundreds of methods and exceptions made from it."""
    creator, factory = _botocore("client").ClientCreator, _botocore("errorfactory")
    load, models = creator._load_service_model, _Derived()

    def load_model(self: Any, *args: Any, **kwargs: Any) -> Any:
        model = load(self, *args, **kwargs)
        return models.get((model._service_description,), lambda: model)

    def per_model(make: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        kept = _Derived()

        def make_anonymously(self: Any, model: Any) -> Any:
            # A method's docstring holds the emitter, and through it the session's credentials.
            self = copy.copy(self)
            self._event_emitter = _botocore("hooks").HierarchicalEmitter()
            return make(self, model)

        return lambda self, model: copy.copy(
            kept.get((model,), lambda: make_anonymously(self, model))
        )

    creator._load_service_model = load_model
    creator._create_methods = per_model(creator._create_methods)
    creator._create_name_mapping = per_model(creator._create_name_mapping)
    make_errors, errors = factory.ClientExceptionsFactory._create_client_exceptions, _Derived()
    factory.ClientExceptionsFactory._create_client_exceptions = lambda self, model: errors.get(
        (model,), lambda: make_errors(self, model)
    )


def _keep_rule_sets() -> None:
    """A rule set is a pure function from a client's settings to its endpoint."""
    provider, kept = _botocore("endpoint_provider"), _Derived()
    make = provider.RuleSet
    provider.RuleSet = lambda **data: kept.get(tuple(data.values()), lambda: make(**data))


def _keep_handlers() -> None:
    """Give each session a copy of the built-in event handlers, which are slow to register."""
    session, hooks = _botocore("session").Session, _botocore("hooks")
    register, builtin, kept = session._register_builtin_handlers, _botocore("handlers"), _Derived()

    def register_copy(self: Any, events: Any) -> None:
        emitter = getattr(events, "_emitter", None)
        if type(emitter) is not hooks.HierarchicalEmitter or emitter._handlers._root["children"]:
            register(self, events)  # the caller brought hooks of its own
            return

        def first_time() -> Any:
            register(self, events)
            return copy.copy(emitter._handlers)

        emitter._handlers = copy.copy(kept.get(tuple(builtin.BUILTIN_HANDLERS), first_time))

    session._register_builtin_handlers = register_copy


def _keep_aliases() -> None:
    """Share the table from old event names to new, which every session and client fills anew."""
    hooks = _botocore("hooks")
    start, standard = hooks.EventAliaser.__init__, dict(hooks.EVENT_ALIASES)
    names: dict[str, str] = {}

    def start_shared(self: Any, *args: Any, **kwargs: Any) -> None:
        start(self, *args, **kwargs)
        if self._event_aliases == standard:
            self._alias_name_cache = names

    hooks.EventAliaser.__init__ = start_shared


def _keep_trust() -> None:
    """Keep a TLS context for each CA bundle's content. Parsing one costs more than most requests."""
    http = _botocore("httpsession")
    make = http.URLLib3Session._get_ssl_context
    contexts: dict[bytes, Any] = {}

    def context_for(session: Any) -> Any:
        # A context that is given a client certificate, or a proxy's, is one task's alone.
        if not session._verify or session._cert_file or session._proxy_config._proxies:
            return make(session)
        try:
            with open(http.get_cert_path(session._verify), "rb") as file:
                bundle = file.read()
        except OSError:
            return make(session)
        if bundle not in contexts:
            if len(contexts) >= _MAX_CONTEXTS:
                contexts.clear()
            contexts[bundle] = context = make(session)
            context.load_verify_locations = _once(context.load_verify_locations)
        return contexts[bundle]

    http.URLLib3Session._get_ssl_context = context_for


def _once(load: Callable[..., None]) -> Callable[..., None]:
    done = False

    def first_time(*args: Any, **kwargs: Any) -> None:
        nonlocal done
        if not done:
            load(*args, **kwargs)
            done = True

    return first_time
