"""A resident worker: one call at a time, with its helpers' state kept in between."""

from __future__ import annotations

import gc
import os
import signal
import sys
import threading
import weakref
from typing import NoReturn

from .. import adapters, core, events, native
from ..adapters import tokens
from ..call import ending, import_effects, oom, surroundings, terminal
from ..call.call import Call
from ..call.importer import IMPORTER
from ..channel import Channel, Message
from ..payload import Payload
from ..shared.recorder import state
from ..warm import guesses, inputs
from . import turbo_mode
from .exit_hooks import ExitHooks
from .reset import Baseline

_MAX_PAYLOADS = 32  # kept unzipped


def serve(channel: Channel) -> NoReturn:
    worker = _Resident(channel)
    try:
        while worker.serve_one():
            pass
    finally:
        worker.close()
    terminal.linger()
    ending.leave(0)


def _asks_to_keep_state(call: Call, payload: Payload) -> bool:
    return call.forced or turbo_mode.in_use() or bool(payload.lookup_root)


class _Resident:
    def __init__(self, channel: Channel) -> None:
        assert IMPORTER.payload is not None
        native.adopt_orphans()
        self._channel = channel
        self._first = IMPORTER.payload
        self._payloads = {self._first.path: self._first}
        self._resettable = weakref.WeakSet([self._first])  # its template has checked that one
        self._adapters = adapters.Active()
        self._hooks = ExitHooks()
        self._baseline = Baseline()
        self._module_count = len(sys.modules)
        inputs.record_later_imports()

    def serve_one(self) -> bool:
        """Serve the next request. Return False to retire."""
        self._baseline.restore()  # while nobody waits
        request = self._await_request()
        if request is None or "go" in request.fields:  # the second is a detached call's
            return False
        call = Call(request)
        try:
            payload = self._payload(call)
        except OSError as error:
            self._channel.send({"error": f"read the payload: {error.strerror}"})
            return False
        if not self._fits(payload, call.forced):
            call.discard()
            self._channel.send({"unfit": True})
            return True
        conflict = IMPORTER.conflict(payload)
        if conflict:
            self._channel.send({"retire": conflict})
            return False

        IMPORTER.show(payload)
        if not call.accept(self._channel, again=True):
            return True
        import_effects.replay(payload.files)
        return self._run(call, payload)

    def _await_request(self) -> Message | None:
        """TERM, as at the end of a job, retires an idle worker in order: it logs out and cleans up."""
        handler = signal.signal(signal.SIGTERM, lambda *_: self._channel.stop_receiving())
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        oom.while_idle()
        request = self._channel.receive()
        if request is not None:
            signal.signal(signal.SIGTERM, handler or signal.SIG_DFL)
        return request

    def _fits(self, payload: Payload, forced: bool) -> bool:
        if payload not in self._resettable and not core.unknown_state(payload):
            self._resettable.add(payload)
        return payload in self._resettable and (forced or adapters.keeps_sessions(payload))

    def _payload(self, call: Call) -> Payload:
        if call.zip not in self._payloads:
            if len(self._payloads) >= _MAX_PAYLOADS:
                del self._payloads[next(iter(self._payloads))]
            self._payloads[call.zip] = Payload(call.zip, call.fqn)
        return self._payloads[call.zip]

    def _run(self, call: Call, payload: Payload) -> bool:
        vouched = tokens.setting()
        self._hooks.call_packages = adapters.call_hooks(payload)
        with self._adapters.around(payload, call.forced, call.era) as trouble:
            status = call.run(replay_output=payload is self._first)
            if self._channel.inherited:
                ending.join_threads()
                self._hooks.run()
                ending.leave(ending.flush_files(status))
        if not (call.era or vouched or _asks_to_keep_state(call, payload)):
            self._adapters.doubt_logins()  # no hook sees what the play does before the next call
            if events.logged_in():
                events.degraded("token_not_kept", "without turbod run, each task logs in anew")
        if status:  # a retry may be waiting for a change that only a new login shows
            self._adapters.doubt_logins()
        retire = trouble.reason
        if threading.active_count() > 1:
            ending.join_threads()
            retire = "a call left a thread"
        self._hooks.run()
        status = ending.flush_files(status)
        retire = retire or self._leftovers()
        if inputs.objection and not _asks_to_keep_state(call, payload):
            retire = f"an import {inputs.objection}"
            events.degraded("import_skipped", f"{retire}, so no worker or login is kept")

        files = b""
        if len(sys.modules) != self._module_count:
            self._module_count, files = len(sys.modules), inputs.take()
        ending.report(
            self._channel, status, {"retire": retire, "wrong_guess": guesses.wrong}, files
        )
        if retire:
            return False

        # Nobody waits now. What survives is the session, which later collections need not scan.
        del call
        self._baseline.forget_call()
        gc.collect()
        gc.freeze()
        return True

    def _leftovers(self) -> str:
        if state.has_children():
            return "a call left a child process"
        if os.environ is not surroundings.OS_ENVIRON:
            return "a call replaced os.environ"
        if guesses.wrong:
            return "a call changed what an import depends on"
        if import_effects.conditional:
            return "an import inside a function warned or changed the environment"
        if self._hooks.piled_up():
            return "call after call left an exit hook, such as a logout"
        return self._baseline.spoiled()

    def close(self) -> None:
        """Log out and run the remaining exit hooks. The daemon kills us if this is slow."""
        ending.release_streams()
        self._adapters.close()
        ending.run_exit_hooks()
        gc.unfreeze()
        ending.flush_files(0)
