"""vmware.vmware_rest from 5.0: lends each task's Client the session that an earlier one opened.

A lent session is proved by a request that is safe to repeat, so no module or change runs twice.
"""

from __future__ import annotations

import contextlib
import copy
import importlib
from typing import Any

from .. import events
from ..payload import Payload
from . import stamps
from .base import Adapter
from .patches import Original, Patches

_HELPER = "ansible_collections.vmware.vmware_rest.plugins.module_utils._client"
_SESSION = "/rest/com/vmware/cis/session"
_MAX_SESSIONS = 16
_LOGOUT_TIMEOUT = 10  # seconds


class VmwareRest(Adapter):
    @classmethod
    def recognises(cls, payload: Payload) -> bool:
        source = payload.source(_HELPER)
        signs = (
            *("\nclass Client:", "self._auth_headers = self._login()", _SESSION),
            *("def request(self, method, path,", "def _do_request(self, method, path,"),
        )
        return all(sign.encode() in source for sign in signs)

    def __init__(self) -> None:
        self._installed = False
        self._sessions: dict[object, Any] = {}  # logged-in clients, least recently used first
        self._contexts: dict[bool, tuple[object, Any]] = {}  # by validate_certs
        self._trust: object = None  # as this call found it

    def before_call(self, payload: Payload) -> None:
        self._trust = None
        if not self._installed:
            self._installed = True
            client = importlib.import_module(_HELPER).Client
            Patches("vCenter sessions").wrap(client, "request", self._send)
            urls = importlib.import_module("ansible.module_utils.urls")
            if hasattr(urls, "make_context"):
                Patches("TLS contexts").wrap(urls, "make_context", self._context)

    def forget_logins(self) -> None:
        self.close()
        self._sessions.clear()

    def close(self) -> None:
        for kept in reversed(self._sessions.values()):
            _log_out(kept)

    def _send(self, original: Original, client: Any, method: str, *args: Any, **kwargs: Any) -> Any:
        if client._auth_headers or client.log_file:  # a log must show the login
            return original()
        key = client.host, client.port, client.username, client.password, client.validate_certs
        kept = self._sessions.pop(key, None)
        if kept is not None:
            kept.timeout = client.timeout
            with contextlib.suppress(_Unreachable):
                if method == "GET":
                    response = original.step(original.function, kept, method, *args, **kwargs)
                else:
                    response = _about_session(kept, "POST", "?~action=get")
                if response.status != 401:
                    self._sessions[key], client._auth_headers = kept, dict(kept._auth_headers)
                    events.login_reused()
                    if method == "GET":
                        return response
        original.failure = None  # the kept session's trouble is not the task's
        try:
            return original()  # logs in, or fails, as cold
        finally:
            if client._auth_headers and key not in self._sessions:
                events.login_made()
                self._keep(key, client)

    def _keep(self, key: object, client: Any) -> None:
        if len(self._sessions) >= _MAX_SESSIONS:
            _log_out(self._sessions.pop(next(iter(self._sessions))))
        kept = self._sessions[key] = copy.copy(client)
        kept.error_handler = _Unreachable()  # the task's own would end the task

    def _context(self, original: Original, **options: Any) -> Any:
        """Core parses every authority anew for each request, even one that checks none."""
        validate = bool(options.get("validate_certs", True))
        if any(value for name, value in options.items() if name != "validate_certs"):
            return original()
        if validate and self._trust is None:
            self._trust = stamps.of_authorities()
        trust = self._trust if validate else None
        if validate not in self._contexts or self._contexts[validate][0] != trust:
            self._contexts[validate] = trust, original()
        return self._contexts[validate][1]


class _Unreachable(Exception):
    """Also the error handler that raises it."""

    def handle_request_error(self, **_: Any) -> None:
        raise _Unreachable


def _about_session(client: Any, method: str, query: str = "") -> Any:
    url = client._build_url(_SESSION) + query
    return client._do_request(method, url, headers=dict(client._auth_headers))


def _log_out(client: Any) -> None:
    client.timeout = _LOGOUT_TIMEOUT
    with contextlib.suppress(_Unreachable):
        _about_session(client, "DELETE")
