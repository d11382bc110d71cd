"""Runs a classified command on a transport. Every module call begins and ends here."""

from __future__ import annotations

import json
from typing import Protocol

from .. import turns
from ..client import helper, settings
from ..client.errors import Cold, Failure
from .chores import Chore
from .classify import ModuleCall, OddCall, Work
from .shell_line import Result

_STRICT = "TURBO_STRICT is set and this call would run cold: "


class Transport(Protocol):
    """One command's way to its host."""

    def run_stock(self) -> Result:
        """Hands the command, untouched, to the builtin plugin."""

    def run_chore(self, chore: Chore) -> Result | None:
        """Returns None to leave the chore to the builtin plugin."""

    def run_warm(self, call: ModuleCall, chosen: settings.Settings) -> Result:
        """Raises Cold only if nothing ran. Once it has started, the client or the stub counts it."""

    def log_cold(self, call: ModuleCall | OddCall, why: Cold) -> None:
        """Records why for `turbod logs` and `turbod doctor`, if it can."""


def execute(work: Work, transport: Transport) -> Result:
    if work is None:
        return transport.run_stock()
    if isinstance(work, Chore):
        return transport.run_chore(work) or transport.run_stock()
    try:
        return _call(work, transport)
    except (Failure, settings.Invalid) as failure:
        return 1, f"\n{failed_result(str(failure))}\n".encode(), b""


def _call(call: ModuleCall | OddCall, transport: Transport) -> Result:
    chosen = settings.Settings.of(call.variables)
    try:
        if chosen.off:
            raise Cold("mode_off", "TURBO_MODE is off")
        if isinstance(call, OddCall):
            raise Cold(call.code, call.reason)
        if call.is_async:
            turns.need_fork("it runs a module with async")
        return transport.run_warm(call, chosen)
    except Cold as why:
        turns.need_fork(turns.OWN_CONNECTION)
        helper.note("cold", code=why.code, reason=why.reason)
        if not chosen.off:
            transport.log_cold(call, why)
        if chosen.strict:
            raise Failure(strict_message(why.reason)) from None
    return transport.run_stock()


def strict_message(reason: str) -> str:
    return _STRICT + reason


def failed_result(message: str) -> str:
    """Returns what a module that failed with message would print."""
    return json.dumps({"failed": True, "msg": f"turbod: {message}"})
