"""Gives a call the controlling terminal that its client relays."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import termios
import threading
import time

from ..channel import park

# A cold Python takes about this long to end. A child that was started with nohup needs that time
# to begin ignoring the hang-up.
_SHUTDOWN_SECONDS = 0.02

_terminal: int | None = None
_hang_up = False


def attach(fd: int, hang_up: bool) -> None:
    """A worker leads a session, so it can take one."""
    global _terminal, _hang_up
    _terminal, _hang_up = park(fd), hang_up
    fcntl.ioctl(_terminal, termios.TIOCSCTTY, 0)


def detach(last_call: bool) -> None:
    """Call before the client learns of the end, since it then closes the other side."""
    global _terminal
    if _terminal is None:
        return
    handler = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    if _hang_up and last_call:
        return  # our exit will reach what the module left running, as the caller's would have
    # Giving up a terminal hangs up its foreground group. Linux takes a thread for an empty group.
    done = threading.Event()
    with contextlib.suppress(OSError, RuntimeError):
        thread = threading.Thread(target=done.wait)
        thread.start()
        os.tcsetpgrp(_terminal, thread.native_id or 0)
    with contextlib.suppress(OSError):
        fcntl.ioctl(_terminal, termios.TIOCNOTTY)
        os.close(_terminal)
    done.set()
    with contextlib.suppress(RuntimeError):
        thread.join()
    _terminal = None
    signal.signal(signal.SIGHUP, handler or signal.SIG_DFL)


def linger() -> None:
    """Call just before a worker's exit."""
    if _terminal is not None:
        time.sleep(_SHUTDOWN_SECONDS)
