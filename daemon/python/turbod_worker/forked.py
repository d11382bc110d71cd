"""A forked worker: one call, then exit."""

from __future__ import annotations

import gc
import sys
from typing import NoReturn

from . import ending, preload
from .call import Call
from .channel import Channel
from .inspector import surroundings_now
from .prefault import PageList


def serve(channel: Channel, pages: PageList) -> NoReturn:
    known = set(sys.modules)  # while we are still a spare, and nobody waits
    pages.fault_in(channel)
    request = channel.receive()
    if request is None:
        ending.leave(0)
    call = Call(request)
    if not call.accept(channel):
        ending.leave(0)

    surroundings = surroundings_now()
    gc.freeze()  # ending.finalise takes every younger object for the module's
    status = call.run(replay_output=True)
    ending.join_threads()
    ending.run_exit_hooks()
    status = ending.finalise(status)

    learned = len(sys.modules) != len(known) and surroundings == surroundings_now()
    ending.report(channel, status, {"imports": preload.learnable(known) if learned else []})
    pages.record()
    ending.leave(status)
