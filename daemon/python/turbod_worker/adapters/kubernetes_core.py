"""kubernetes.core: keeps its pool of API clients, and keeps each task's identity its own."""

from __future__ import annotations

import copy
import importlib
import io
import sys
from typing import Any

from ..payload import Payload
from . import stamps
from .base import Adapter
from .connections import Urllib3Connections
from .kubernetes_files import InlineFiles
from .kubernetes_tokens import ExecTokens
from .patches import Original, Patches

_UTILS = "ansible_collections.kubernetes.core.plugins.module_utils"
_CLIENT = _UTILS + ".k8s.client"
_MAX_CLIENTS = 16
# Any other collection that borrows the client may have helpers whose globals must not last.
_READ = ("kubernetes.core", "community.okd", "redhat.openshift", "kubevirt.core")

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
        signs = b"\n_pool = {}", b"\ndef _configuration_digest(configuration"
        known = ".".join(payload.fqn.split(".")[1:3]) in _READ or bool(payload.lookup_root)
        return known and all(sign in source for sign in signs)

    def __init__(self) -> None:
        self._patches = Patches("Kubernetes clients")
        self._connections = Urllib3Connections()
        self._tokens: ExecTokens | None = None
        self._inline: InlineFiles | None = None
        self._pool: dict[Any, Any] = {}
        self._files: dict[Any, str] = {}  # each kept client's discovery cache
        self._discovery: dict[str, object] = {}  # their states when the last call began

    def before_call(self, payload: Payload) -> None:
        helper: Any = importlib.import_module(_CLIENT)
        if "kubernetes" not in sys.modules:
            return  # the module reports it
        self._forget_identity()
        if self._tokens is None:
            self._tokens, self._inline = ExecTokens(), InlineFiles()
            self._connections.install()
            self._pool = helper._pool
            self._patches.wrap(helper, "_configuration_digest", self._key)
            loader: Any = sys.modules.get("kubernetes.config.kube_config")
            if hasattr(loader, "yaml"):
                loader.yaml = _RememberingYaml(loader.yaml)
        # A cold task reads the discovery cache, which all identities and processes share. A client
        # is as good only if the file has stayed the same since before the client was made.
        before = self._discovery
        self._discovery = {path: stamps.of_file(path) for path in self._files.values()}
        for key, path in self._files.items():
            if self._discovery[path] is None or self._discovery[path] != before.get(path):
                del self._pool[key]

    def forget_logins(self) -> None:
        if self._tokens is not None:
            self._tokens.forget()

    def after_call(self) -> None:
        self._connections.collect()
        if self._tokens is not None:
            self._tokens.after_call()
        self._files = {}
        if not self._patches.broken and not self._connections.broken:
            with self._patches.guard():
                newest = list(self._pool.items())[-_MAX_CLIENTS:]
                self._files = {key: _discovery_file(client) for key, client in newest}
        for key in self._pool.keys() - self._files.keys():
            del self._pool[key]
        if self._inline is not None:  # a client's key names its files
            self._inline.after_call(lambda path: any(repr(path) in key for key in self._pool))

    def _key(self, original: Original, configuration: Any, **headers: Any) -> str:
        settings = [getattr(configuration, name, None) for name in _IDENTITY]
        key = repr((original(), settings, sorted(headers.items())))
        client = self._pool.get(key)
        if client is not None:
            # The old configuration's refresh hook belongs to an earlier task's kubeconfig.
            client.configuration = client.client.configuration = configuration
        return key

    @staticmethod
    def _forget_identity() -> None:
        # Loading a kubeconfig replaces the library's default, which every later task would copy.
        library = sys.modules.get("kubernetes.client")
        if library is not None:
            library.Configuration.set_default(None)
        # Old releases have a second pool, with a key that we do not extend.
        old_factory = getattr(sys.modules.get(_UTILS + ".common"), "get_api_client", None)
        getattr(old_factory, "_pool", {}).clear()


def _discovery_file(client: Any) -> str:
    return str(client.resources._Discoverer__cache_file)
