"""kubernetes.core: keeps its pool of API clients, and keeps each task's identity its own."""

from __future__ import annotations

import copy
import importlib
import io
import os
import sys
from typing import Any

from ..payload import Payload
from .base import Adapter

_UTILS = "ansible_collections.kubernetes.core.plugins.module_utils"
_CLIENT = _UTILS + ".k8s.client"
_MAX_CLIENTS = 16

# The collection's own pool key leaves some of these out, and runs the others together.
_IDENTITY = (
    "host api_key api_key_prefix username password proxy no_proxy proxy_headers "
    "verify_ssl ssl_ca_cert ca_cert_data cert_file key_file tls_server_name assert_hostname"
).split()


class _RememberingYaml:
    """Stands for the yaml module where the library reads a kubeconfig, and parses each text once."""

    def __init__(self, yaml: Any) -> None:
        self._yaml = yaml
        self._parsed: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._yaml, name)

    def safe_load(self, stream: Any) -> Any:
        if not isinstance(stream, io.TextIOWrapper):
            return self._yaml.safe_load(stream)
        text = stream.read()
        if text not in self._parsed:
            if len(self._parsed) >= _MAX_CLIENTS:
                self._parsed.clear()
            again = io.StringIO(text)
            again.name = stream.name  # an error names the file
            self._parsed[text] = self._yaml.safe_load(again)
        return copy.deepcopy(self._parsed[text])


class KubernetesCore(Adapter):
    @classmethod
    def recognises(cls, payload: Payload) -> bool:
        source = payload.source(_CLIENT)
        return b"\n_pool = {}" in source and b"\ndef _configuration_digest(configuration" in source

    def __init__(self) -> None:
        self._pool: dict[Any, Any] | None = None
        self._discovery: dict[str, object] = {}  # each cache file's state when the last call ended

    def before_call(self, payload: Payload) -> None:
        self._forget_identity()
        if self._pool is None:
            helper: Any = importlib.import_module(_CLIENT)
            self._pool, self._digest = helper._pool, helper._configuration_digest
            helper._configuration_digest = self._key
            loader: Any = sys.modules.get("kubernetes.config.kube_config")
            if hasattr(loader, "yaml"):
                loader.yaml = _RememberingYaml(loader.yaml)
        # A cold task would read the discovery cache that another process has refreshed.
        for key, client in list(self._pool.items()):
            path = _discovery_file(client)
            if len(self._pool) > _MAX_CLIENTS or self._discovery.get(path) != _stamp(path):
                self._pool.pop(key).client.rest_client.pool_manager.clear()

    def after_call(self) -> None:
        self._discovery = {
            path: _stamp(path) for path in map(_discovery_file, (self._pool or {}).values())
        }

    def _key(self, configuration: Any, **headers: Any) -> str:
        settings = [getattr(configuration, name, None) for name in _IDENTITY]
        key = repr((self._digest(configuration, **headers), settings, sorted(headers.items())))
        client = (self._pool or {}).get(key)
        if client is not None:
            # The old configuration's refresh hook belongs to an earlier task's kubeconfig.
            client.configuration = client.client.configuration = configuration
        return key

    @staticmethod
    def _forget_identity() -> None:
        # Loading a kubeconfig replaces the library's default, which every later task would copy.
        library = sys.modules.get("kubernetes.client")
        if library is not None:
            library.Configuration._default = None
        # Inline certificates are written to files once. Write again any that someone has cleaned up.
        files = getattr(sys.modules.get("kubernetes.config.kube_config"), "_temp_files", {})
        for content in [content for content, path in files.items() if not os.path.exists(path)]:
            del files[content]
        # Old releases have a second pool, with a key that we do not extend.
        old_factory = getattr(sys.modules.get(_UTILS + ".common"), "get_api_client", None)
        getattr(old_factory, "_pool", {}).clear()


def _discovery_file(client: Any) -> str:
    return str(client.resources._Discoverer__cache_file)


def _stamp(path: str) -> object:
    try:
        info = os.stat(path)
    except OSError:
        return None
    return info.st_ino, info.st_mtime_ns, info.st_size
