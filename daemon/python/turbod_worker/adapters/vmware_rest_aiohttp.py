"""vmware.vmware_rest before 5.0: keeps its aiohttp sessions, and checks one before each use.

The check comes before the module's first request, so a dead session never costs a second run.
"""

from __future__ import annotations

import contextlib
import importlib
import inspect
import sys
from typing import Any

from .. import event_loop, events
from ..payload import Payload
from .base import Adapter
from .connections import ANSWER_TIMEOUT, LOGOUT_ANSWER_TIMEOUT
from .patches import Patches

_HELPER = "ansible_collections.vmware.vmware_rest.plugins.module_utils.vmware_rest"
_HEADER = "vmware-api-session-id"
_MAX_SESSIONS = 16
_REQUEST_TIMEOUT = 10  # seconds, for a check or a logout on a new connection


class VmwareRestAiohttp(Adapter):
    @classmethod
    def recognises(cls, payload: Payload) -> bool:
        source = payload.source(_HELPER)
        signs = ("\nasync def open_session(", "\nopen_session._pool = {}", _HEADER, "/cis/session")
        return all(sign.encode() in source for sign in signs)

    def __init__(self) -> None:
        self._patches = Patches("vCenter sessions")
        self._login: Any = None
        self._sessions: dict[str, _Session] = {}  # least recently used first

    def before_call(self, payload: Payload) -> None:
        event_loop.lend()
        if self._login is None:
            helper: Any = importlib.import_module(_HELPER)
            self._login, self._signature = (
                helper.open_session,
                inspect.signature(helper.open_session),
            )

            async def open_session(*args: Any, **kwargs: Any) -> Any:
                return await self._open(self._signature.bind(*args, **kwargs).arguments)

            # The collection's own pool runs host, user and password together in its key.
            vars(open_session)["_pool"] = _Forgetful()
            helper.open_session = open_session

    def after_call(self) -> None:
        event_loop.settle()
        if self._patches.broken:
            raise RuntimeError("only the worker's exit can close this call's session")

    def forget_logins(self) -> None:
        self.close()
        self._sessions.clear()

    def close(self) -> None:
        loop = event_loop.lend()
        for task in [loop.create_task(kept.end()) for kept in self._sessions.values()]:
            loop.run_until_complete(task)

    async def _open(self, arguments: dict[str, Any]) -> Any:
        key = repr(sorted(arguments.items()))
        with self._patches.guard():
            kept = self._sessions.pop(key, None)
            if kept is not None and await kept.valid():
                events.login_reused()
                self._sessions[key] = kept
                return kept.client
            if kept is not None:
                await kept.drop()
            if len(self._sessions) >= _MAX_SESSIONS:
                await self._sessions.pop(next(iter(self._sessions))).end()
        client = await self._login(**arguments)
        events.login_made()
        if not self._patches.broken:
            with self._patches.guard():
                self._sessions[key] = _Session(client, arguments["vcenter_hostname"])
        return client


class _Forgetful(dict):  # type: ignore[type-arg]
    def __setitem__(self, key: object, value: object) -> None:
        pass


class _Session:
    def __init__(self, client: Any, host: str) -> None:
        self._aiohttp: Any = importlib.import_module("aiohttp")
        self.client = client
        self._url = f"https://{host}/rest/com/vmware/cis/session"
        # On the same connections, but outside the task's vcenter_rest_log_file.
        self._own = self._aiohttp.ClientSession(
            connector=client.connector,
            connector_owner=False,
            headers={_HEADER: client.headers[_HEADER]},
            timeout=self._aiohttp.ClientTimeout(total=_REQUEST_TIMEOUT),
        )

    async def valid(self) -> bool:
        """Ask the server, which also restarts its idle timer."""
        status = await self._repeatable("POST", "?~action=get", ANSWER_TIMEOUT)
        return status == 200 and not self.client.closed  # if not, the login fails as it would cold

    async def end(self) -> None:
        with contextlib.suppress(Exception):
            await self._repeatable("DELETE", "", LOGOUT_ANSWER_TIMEOUT)
        await self.drop()

    async def _repeatable(self, method: str, query: str, timeout: float) -> int:
        """Try a kept connection, then a new one. Return the status, or 0 if there is no answer."""
        self._keep_one_connection()
        for total in (timeout, _REQUEST_TIMEOUT):
            limit = self._aiohttp.ClientTimeout(total=total)
            with contextlib.suppress(
                self._aiohttp.ClientError, sys.modules["asyncio"].TimeoutError
            ):
                async with self._own.request(method, self._url + query, timeout=limit) as response:
                    await response.read()
                    return response.status
        return 0

    def _keep_one_connection(self) -> None:
        """A request proves only the one that it uses, so the module must find no other.

        The connector passes over those that are closing (_get in aiohttp's connector.py).
        """
        idle = [entry[0] for entries in self._own.connector._conns.values() for entry in entries]
        for protocol in [protocol for protocol in idle if protocol.is_connected()][:-1]:
            protocol.transport.abort()

    async def drop(self) -> None:
        connector = self._own.connector
        await self.client.close()
        await self._own.close()
        # A TLS goodbye can take as long as the server likes, and only the socket matters.
        connector._close()
