"""Starts turbo-client for a local call, without the two shells that Ansible would put before Python.

The client stands where that Python would, in the task's process group and on its pipes. So it gets
the signals, and meets the endings, that a cold module would.
"""

from __future__ import annotations

import contextlib
import fcntl
import io
import os
import subprocess

from .. import turns
from ..client import run
from ..client.errors import Cold
from ..command import briefing
from ..command.shell_line import Result

_F_SETPIPE_SZ = 1031  # which Python names from 3.10


def call(arguments: list[str], env: dict[bytes, bytes], cwd: str, stdin: bytes | None) -> Result:
    """The status is negative for a module that died of a signal. Raises Cold if nothing ran."""
    source = _filled_pipe(stdin or b"") if turns.current() else None
    if source is None:
        turns.need_fork("its payload is too large for a pipe")
    turns.act()
    reader, writer = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
    with open(reader, "rb", buffering=0) as started:
        try:
            client = subprocess.Popen(
                [run.CLIENT, "--turbod-started", str(writer), *arguments],
                env=env,
                cwd=cwd,
                stdin=source or subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[writer],
                start_new_session=source is not None,  # as the task's fork would have
            )
        except OSError as error:
            raise Cold("client_unreachable", f"{briefing.UNREACHABLE}: {error.strerror}") from None
        finally:
            os.close(writer)
            if source:
                source.close()
        with turns.parked(lambda number: os.killpg(client.pid, number)):
            stdout, stderr = client.communicate(None if source else stdin)
        if not started.read(1):
            reason = f"{run.CLIENT} ended as it started, or is of another release"
            raise Cold("client_unreachable", reason)
    return client.returncode, stdout, stderr


def _filled_pipe(content: bytes) -> io.FileIO | None:
    """Another task's fork would inherit a pipe that is still being written, and keep it open."""
    reader, writer = os.pipe2(os.O_CLOEXEC)
    source = io.FileIO(reader)
    with io.FileIO(writer, "w") as sink, contextlib.suppress(OSError):
        fcntl.fcntl(sink, _F_SETPIPE_SZ, max(len(content), 1))
        os.set_blocking(writer, False)
        if sink.write(content) == len(content):
            return source
    source.close()
    return None
