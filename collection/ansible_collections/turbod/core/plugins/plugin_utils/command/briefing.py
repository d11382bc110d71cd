"""What the hook tells a turbo-client that it starts; see cmd/turbo-client/briefing.go.

The client takes the TURBO_RUN_ variables out of the module's environment.
"""

from __future__ import annotations

import os
from typing import Mapping

from ..client import settings
from . import eras
from .classify import ModuleCall

UNREACHABLE = "the task's user cannot run turbo-client"


def of(call: ModuleCall, run_name: str, defaults: Mapping[str, str]) -> dict[str, str]:
    """defaults are settings that the call's shell would not pass on. The task's own beat them."""
    told = {name: value for name, value in defaults.items() if name not in call.variables}
    told["TURBO_RUN_ERA"] = eras.for_call(run_name)
    return {**told, "TURBO_RUN_NAME": run_name, "TURBO_RUN_BECOME": "yes" if call.become else ""}


def forwarded_settings() -> dict[str, str]:
    """Returns the shell's settings, except those that name a path."""
    return {name: os.environ[name] for name in settings.FORWARDED if name in os.environ}
