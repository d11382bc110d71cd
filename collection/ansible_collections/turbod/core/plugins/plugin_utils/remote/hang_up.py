"""Tells the helper when a signal would have killed a task's ssh, which then hangs up on its module.

That takes a signal to the whole process group. A task that dies alone leaves its ssh running.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import threading
from types import FrameType
from typing import Any, Callable, Iterator

from ..client import helper, wire

_SENTINEL = 78

_sentinels: list[subprocess.Popen[bytes]] = []  # or Python warns that one still runs


def post_sentinel() -> None:
    """For tasks that share the controller's group. It echoes to the helper, and ends with it."""
    program = shutil.which("cat", path=os.defpath) or "cat"
    with contextlib.suppress(OSError), helper.connect() as sock:
        helper.send(sock, wire.frame(_SENTINEL))
        end = sock.fileno()
        _sentinels.append(
            subprocess.Popen([program], stdin=end, stdout=end, stderr=subprocess.DEVNULL, cwd="/")
        )


@contextlib.contextmanager
def on_signal(hang_up: Callable[[], object]) -> Iterator[None]:
    """For a task with a group of its own, to which Ansible passes on these signals."""
    previous: dict[int, Any] = {}

    def handle(number: int, frame: FrameType | None) -> None:
        hang_up()
        previous[number](number, frame)

    try:
        if os.getpgrp() == os.getpid() and threading.get_ident() == threading.main_thread().ident:
            for number in (signal.SIGINT, signal.SIGTERM):
                handler = signal.getsignal(number)
                if callable(handler):
                    previous[number] = handler
                    signal.signal(number, handle)
        yield
    finally:
        for caught, handler in previous.items():
            signal.signal(caught, handler)
