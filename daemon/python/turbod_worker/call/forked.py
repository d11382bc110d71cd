"""A forked worker: one call, then exit."""

from __future__ import annotations

import gc
import sys
from typing import NoReturn

from ..channel import Channel
from ..warm import guesses, preload
from . import ending, surroundings, terminal
from .call import Call
from .prefault import PageList

_known: set[str] = set()


def note_modules() -> None:
    """Call in a zygote. A fork that did it would copy each page that holds a module's name."""
    _known.clear()
    _known.update(sys.modules)


def serve(channel: Channel, pages: PageList | None) -> NoReturn:
    """Without pages, this is no fork but a spoiled warm-up, which has imported for this very call."""
    if pages:
        pages.fault_in(channel)
    else:
        note_modules()
    request = channel.receive()
    if request is None:
        ending.leave(0)
    call = Call(request)
    if not call.accept(channel, enter=pages is not None):
        ending.leave(0)

    before = surroundings.now()
    if pages:
        gc.freeze()  # ending.finalise takes every younger object for the module's
    status = call.run(replay_output=True)
    ending.join_threads()
    ending.run_exit_hooks()
    status = ending.finalise(status)

    learned = len(sys.modules) != len(_known) and before == surroundings.now()
    imports = preload.learnable(_known) if learned else []
    ending.report(channel, status, {"imports": imports, "wrong_guess": guesses.wrong})
    if pages:
        pages.record()
    terminal.linger()
    ending.leave(status)
