"""community.vmware and vmware.vmware: lends each task the SOAP session that an earlier one opened.

The session is checked as the module connects, so a dead one costs a login and never a second run.
"""

from __future__ import annotations

import contextlib
import copy
import importlib
import sys
import threading
import time
from typing import Any, Callable

from .. import events
from ..payload import Payload
from . import connections, stamps
from .base import Adapter
from .patches import Original, Patches

_COLLECTIONS = ("ansible_collections.community.vmware.", "ansible_collections.vmware.vmware.")
_HELPERS = (
    _COLLECTIONS[0] + "plugins.module_utils.vmware",
    _COLLECTIONS[0] + "plugins.module_utils.clients._vmware",
    _COLLECTIONS[1] + "plugins.module_utils.clients.pyvmomi",
    _COLLECTIONS[1] + "plugins.module_utils.clients._pyvmomi",
)
_MAX_SESSIONS = 16
_MAX_VIEWS = 1000  # that modules have left in one session; only its end frees them on the server
_LOGOUT_TIMEOUT = 10  # seconds

# Methods of the vSphere Web Services API, by their names on the wire.
_CHANGES_SESSION = frozenset("Login Logout SetLocale ImpersonateUser".split())
_CHANGES_ACCOUNTS = frozenset("UpdateUser RemoveUser ChangePassword ChangeLockdownMode".split())
_ENDS_OBJECT = frozenset(
    """
    DestroyView DestroyPropertyFilter DestroyPropertyCollector DestroyCollector
    HttpNfcLeaseComplete HttpNfcLeaseAbort
    """.split()
)


class Pyvmomi(Adapter):
    call_hooks = _COLLECTIONS  # their helpers register a Disconnect for each connection

    @classmethod
    def recognises(cls, payload: Payload) -> bool:
        return payload.fqn.startswith(_COLLECTIONS) and any(
            b"connect.SmartConnect(" in payload.source(helper) for helper in _HELPERS
        )

    def __init__(self) -> None:
        self._patches = Patches("vSphere sessions")
        self._connect: Any = None
        self._sessions: dict[object, _Session] = {}  # least recently used first
        self._ended: list[_Session] = []  # by after_call, which comes before the exit hooks
        self._accounts_changed = False

    def before_call(self, payload: Payload) -> None:
        self._ended = []
        if self._connect is None:
            try:
                self._connect = importlib.import_module("pyVim.connect")
            except ImportError:
                return  # the module reports it
            with self._patches.guard():
                self._patches.wrap(self._connect, "SmartConnect", self._smart_connect)
                self._patches.wrap(self._connect, "Disconnect", self._disconnect)
                self._patches.wrap(self._connect.SoapStubAdapter, "InvokeMethod", self._invoke)

    def after_call(self) -> None:
        if self._connect is None:
            return
        self._connect.SetSi(None)
        self._forget_fields()
        # The helpers for storage policies put the session's cookie here, for every later request.
        sys.modules["pyVmomi.VmomiSupport"].GetRequestContext().clear()
        doubted = self._accounts_changed or self._patches.broken
        self._accounts_changed = False
        ended = [key for key, session in self._sessions.items() if doubted or session.spoiled()]
        self._ended = [self._sessions.pop(key) for key in ended]
        _log_out(self._ended)

    def forget_logins(self) -> None:
        self.close()
        self._sessions.clear()

    def close(self) -> None:
        _log_out(list(self._sessions.values()))

    def _smart_connect(self, original: Original, **options: Any) -> Any:
        context = options.pop("sslContext", None)
        checks = context and (context.verify_mode, context.check_hostname)
        trust = stamps.of_authorities() if not context or context.verify_mode else None
        key = repr((sorted(options.items()), checks)), trust
        session = self._sessions.pop(key, None)
        if session is not None and session.valid():
            self._connect.SetSi(session.instance)
            events.login_reused()
        else:
            if len(self._sessions) >= _MAX_SESSIONS:
                _log_out([self._sessions.pop(next(iter(self._sessions)))])
            session = _Session(original())
            events.login_made()
        self._sessions[key] = session
        return session.instance

    def _session_of(self, stub: Any) -> _Session | None:
        return next((kept for kept in self._sessions.values() if kept.stub is stub), None)

    def _disconnect(self, original: Original, si: Any = None) -> None:
        if not any(session.instance is si for session in (*self._sessions.values(), *self._ended)):
            original()

    def _invoke(
        self, original: Original, stub: Any, target: Any, info: Any, args: Any, *_: Any, **__: Any
    ) -> Any:
        session = self._session_of(stub)
        if session is not None:
            known = session.known_answer(target, info.wsdlName, args)
            if known is not None:
                return known
        self._forget_fields()
        self._accounts_changed |= info.wsdlName in _CHANGES_ACCOUNTS
        return original() if session is None else session.invoke(original, target, info.wsdlName)

    def _forget_fields(self) -> None:
        for session in self._sessions.values():
            session.fields = None


class _Session:
    def __init__(self, instance: Any) -> None:
        vim, vmodl = sys.modules["pyVmomi"].vim, sys.modules["pyVmomi"].vmodl
        self.instance, self.stub = instance, instance._stub
        self._content: Any = None  # fixed until the server restarts, which ends the session
        self.fields: Any = None  # as the check found them; good until the task's first request
        self._used = time.monotonic()
        self._was_silent = False
        self._changed = False
        # What lives as long as the session unless the module ends it. A view only takes memory. A
        # filter would report to the next task, collectors are rationed, and a lease locks its VM.
        self._view = vim.view.View
        collector = vmodl.query.PropertyCollector
        self._scoped = (
            self._view,
            collector,
            collector.Filter,
            vim.HistoryCollector,
            vim.HttpNfcLease,
        )
        self._left: set[Any] = set()

    def known_answer(self, target: Any, method: str, args: Any) -> Any:
        """Every module begins by asking for the service content and, twice, the custom fields."""
        if method == "RetrieveServiceContent":
            return copy.copy(self._content)
        if self.fields is None or method != "Fetch" or tuple(args) != ("field",):
            return None
        is_manager = target == self._content.customFieldsManager
        return type(self.fields)(self.fields) if is_manager else None

    def invoke(self, original: Original, target: Any, method: str) -> Any:
        self._changed |= method in _CHANGES_SESSION
        result = original()
        self._used = time.monotonic()
        if method == "RetrieveServiceContent":
            self._content = copy.copy(result)
        elif method in _ENDS_OBJECT:
            self._left.discard(target)
        elif method != "Fetch" and isinstance(result, self._scoped):
            self._left.add(result)
        return result

    def spoiled(self) -> bool:
        """Report whether the next task could tell this session from a new one."""
        only_views = all(isinstance(left, self._view) for left in self._left)
        return self._changed or not only_views or len(self._left) > _MAX_VIEWS

    def valid(self) -> bool:
        """Ask the server, which also restarts its idle timer."""
        try:
            return self._repeatable(self._check, connections.ANSWER_TIMEOUT)
        except Exception:  # the login that follows fails as it would cold
            return False
        finally:
            if self._was_silent:
                connections.report_silence()

    def _repeatable(self, request: Callable[[], Any], timeout: float) -> Any:
        """Try the kept connection, then a new one. A request proves only the one that it uses."""
        idle = [connection for connection, _ in self.stub.pool]
        recent = time.monotonic() - self._used <= connections.IDLE_TIMEOUT
        if len(idle) == 1 and idle[0].sock and recent and not self._was_silent:
            try:
                with connections.on_trial(idle[0], timeout):
                    return request()
            except connections.Dead as death:
                self._was_silent = isinstance(death, connections.Silent)
        self.stub.DropConnections()
        return request()

    def _check(self) -> bool:
        """Read the custom fields in the same request, so that the check costs no round trip."""
        content = self._content = self._content or self.instance.RetrieveContent()
        query = sys.modules["pyVmomi"].vmodl.query.PropertyCollector
        wanted = {"currentSession": content.sessionManager, "field": content.customFieldsManager}
        filters = [
            query.FilterSpec(
                objectSet=[query.ObjectSpec(obj=owner)],
                propSet=[query.PropertySpec(type=type(owner), pathSet=[name])],
            )
            for name, owner in wanted.items()
            if owner is not None  # ESXi has no custom fields
        ]
        answers = content.propertyCollector.RetrieveContents(filters)
        found = {each.name: each.val for answer in answers for each in answer.propSet}
        self.fields, self._used = found.get("field"), time.monotonic()
        return found.get("currentSession") is not None

    def _log_out(self) -> None:
        (self._content or self.instance.RetrieveContent()).sessionManager.Logout()

    def end(self) -> None:
        with contextlib.suppress(Exception):
            self.stub.schemeArgs["timeout"] = _LOGOUT_TIMEOUT
            self._repeatable(self._log_out, connections.LOGOUT_ANSWER_TIMEOUT)
            self.stub.DropConnections()


def _log_out(sessions: list[_Session]) -> None:
    """All at once, so that a slow server costs no other its logout."""
    threads = [threading.Thread(target=session.end) for session in sessions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
