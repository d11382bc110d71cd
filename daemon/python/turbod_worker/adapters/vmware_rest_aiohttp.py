"""vmware.vmware_rest before 5.0: keeps its aiohttp sessions, and checks one before each use.

The check comes before the module's first request, so a dead session never costs a second run.
"""

from __future__ import annotations

import contextlib
import importlib
import inspect
from typing import Any

from .. import event_loop
from ..payload import Payload
from .base import Adapter

_HELPER = "ansible_collections.vmware.vmware_rest.plugins.module_utils.vmware_rest"
_HEADER = "vmware-api-session-id"
_MAX_SESSIONS = 16
_PATIENCE = 10  # seconds, for a check or a logout


class VmwareRestAiohttp(Adapter):
    @classmethod
    def recognises(cls, payload: Payload) -> bool:
        source = payload.source(_HELPER)
        signs = ("\nasync def open_session(", "\nopen_session._pool = {}", _HEADER, "/cis/session")
        return all(sign.encode() in source for sign in signs)

    def __init__(self) -> None:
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

    def close(self) -> None:
        loop = event_loop.lend()
        for task in [loop.create_task(kept.end()) for kept in self._sessions.values()]:
            loop.run_until_complete(task)

    async def _open(self, arguments: dict[str, Any]) -> Any:
        key = repr(sorted(arguments.items()))
        kept = self._sessions.pop(key, None)
        if kept is not None and not await kept.valid():
            await kept.drop()
            kept = None
        if kept is None:
            if len(self._sessions) >= _MAX_SESSIONS:
                await self._sessions.pop(next(iter(self._sessions))).end()
            kept = _Session(await self._login(**arguments), arguments["vcenter_hostname"])
        self._sessions[key] = kept
        return kept.client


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
            timeout=self._aiohttp.ClientTimeout(total=_PATIENCE),
        )

    async def valid(self) -> bool:
        """Ask the server, which also restarts its idle timer."""
        # The loop stood still between calls. The first try may find that a connection has gone.
        for _ in range(2):
            try:
                async with self._own.post(self._url + "?~action=get") as response:
                    await response.read()
                    return response.status == 200 and not self.client.closed
            except self._aiohttp.ClientConnectionError:
                continue
            except Exception:
                break
        return False  # the login that follows fails as it would cold

    async def end(self) -> None:
        for _ in range(2):
            with contextlib.suppress(Exception):
                async with self._own.delete(self._url):
                    break
        await self.drop()

    async def drop(self) -> None:
        connector = self._own.connector
        await self.client.close()
        await self._own.close()
        # A TLS goodbye can take as long as the server likes, and only the socket matters.
        connector._close()
