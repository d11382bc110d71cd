"""Keeps the tokens of kubeconfig exec plugins, which the kubernetes library runs for every task."""

from __future__ import annotations

import copy
import importlib
import os
import sys
from typing import Any, Callable

from .. import events
from . import exec_plugins, stamps, tokens
from .patches import Original, Patches

# These differ from task to task, and no plugin takes an identity from them.
_PER_CALL = frozenset(
    """
    _ PWD OLDPWD SHLVL SSH_CLIENT SSH_CONNECTION SSH_TTY XDG_SESSION_ID SUDO_COMMAND SUDO_TTY
    INVOCATION_ID JOURNAL_STREAM ANSIBLE_TURBO_LOOKUP_TTL
    """.split()
)
_REFUSALS = (401, 403)


class ExecTokens:
    """If the server refuses a kept token, the plugin runs and that one request is sent again.

    That is safe for any verb: the API server answers 401 or 403 before it changes anything. A 403
    counts because a new token may name other groups.
    """

    def __init__(self) -> None:
        self._patches = Patches("the tokens of exec plugins")
        self._tokens = tokens.Tokens()
        # Both are for one call, and by Authorization header.
        self._lent: dict[str, Callable[[], Any]] = {}  # how to fetch another
        self._renewed: dict[str, str] = {}  # what to send in its place; empty for nothing
        self._fetched: set[str] = set()
        with self._patches.guard():
            load, wrap = importlib.import_module, self._patches.wrap
            self._parse_time = load("kubernetes.config.dateutil").parse_rfc3339
            wrap(load("kubernetes.config.exec_provider").ExecProvider, "run", self._run)
            wrap(load("urllib3").PoolManager, "urlopen", self._urlopen)
            # k8s_exec and k8s_cp may begin with this.
            wrap(load("kubernetes.stream.ws_client"), "create_websocket", self._create_websocket)

    def after_call(self) -> None:
        self._lent.clear()
        self._renewed.clear()
        self._fetched.clear()

    def forget(self) -> None:
        self._tokens.clear()

    def _run(self, original: Original, provider: Any, previous_response: Any = None) -> Any:
        cwd = os.path.abspath(getattr(provider, "cwd", None) or ".")
        command = exec_plugins.Command(list(map(str, provider.args)), dict(provider.env), cwd)
        wanted = tokens.setting()
        files = exec_plugins.files_of(command) if wanted is not False else None
        if files is not None and files.unwatched and not wanted:
            events.degraded(
                "token_not_kept",
                f"an exec plugin runs for every task, since its identity comes from "
                f"{files.unwatched}; TURBO_KEEP_TOKENS=yes keeps its token",
            )
            files = None
        if files is None or previous_response:
            events.login_made()
            return original()

        key = _key(provider, command), stamps.of_contents(files.inputs)

        def fetch() -> Any:
            self._tokens.forget(key)
            status = original()
            events.login_made()
            self._fetched.add(_header(status))
            expiry = self._expiry(status)
            if expiry:
                caches = stamps.of_contents(files.caches)  # as the plugin has left them
                self._tokens.keep(key, (copy.deepcopy(status), caches), expiry)
            return status

        status, caches = self._tokens.get(key) or (None, None)
        if status is None or caches != stamps.of_contents(files.caches):
            return fetch()
        header = _header(status)
        if header not in self._fetched and header not in self._lent:
            self._lent[header] = fetch
            events.login_reused()
        return copy.deepcopy(status)

    def _expiry(self, status: Any) -> float:
        """Return 0 for what cannot be kept. A refused certificate would give no answer to go by."""
        try:
            stated = status["token"] and status["expirationTimestamp"]
            return float(self._parse_time(stated).timestamp())
        except Exception:
            events.degraded(
                "token_not_kept",
                "an exec plugin runs for every task, since it gives no token with an expiry",
            )
            return 0

    def _renew(self, header: str) -> None:
        try:
            self._renewed[header] = _header(self._lent.pop(header)())
        except Exception as error:
            # The library's loader logs this and goes on without a token, so a cold task would too.
            sys.modules["logging"].error(str(error))
            self._renewed[header] = ""

    def _current(self, headers: Any) -> Any:
        """Return headers with a refused token replaced. The task's configuration still holds it."""
        headers = copy.copy(headers)
        renewed = self._renewed.get(headers.get("authorization"))
        if renewed:
            headers["authorization"] = renewed
        elif renewed is not None:
            del headers["authorization"]
        return headers

    def _urlopen(self, original: Original, *args: Any, headers: Any = None, **more: Any) -> Any:
        header = (headers or {}).get("authorization")
        if header in self._lent:
            response = original()
            if response.status not in _REFUSALS:
                return response
            self._renew(header)
            response.drain_conn()
        if header in self._renewed:
            return original.instead(*args, headers=self._current(headers), **more)
        return original()

    def _create_websocket(
        self, original: Original, configuration: Any, url: str, headers: Any = None
    ) -> Any:
        header = (headers or {}).get("authorization")
        if header in self._lent:
            try:
                return original()
            except Exception as error:
                if getattr(error, "status_code", None) not in _REFUSALS:
                    raise
            self._renew(header)
        if header in self._renewed:
            return original.instead(configuration, url, self._current(headers))
        return original()


def _header(status: Any) -> str:
    return f"Bearer {status['token']}" if "token" in status else ""


def _key(provider: Any, command: exec_plugins.Command) -> object:
    env = sorted(
        (name, str(value))
        for name, value in command.env.items()
        if name not in _PER_CALL and not name.startswith("TURBO_")
    )
    name = command.args[0]
    folders = [""] if "/" in name else os.get_exec_path(command.env)
    programs = [stamps.of_file(os.path.join(command.cwd, folder, name)) for folder in folders]
    cluster = getattr(getattr(provider, "cluster", None), "value", None)
    return repr((command.args, command.cwd, env, programs, provider.api_version, cluster))
