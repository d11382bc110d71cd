"""Starts turbo-client for a local call, without the two shells that Ansible would put before Python.

The client stands where that Python would, in the task's process group and on its pipes. So it gets
the signals, and meets the endings, that a cold module would.
"""

from __future__ import annotations

import os
import subprocess

from ..client import run
from ..client.errors import Cold
from ..command import briefing
from ..command.shell_line import Result


def call(arguments: list[str], env: dict[bytes, bytes], cwd: str, stdin: bytes | None) -> Result:
    """The status is negative for a module that died of a signal. Raises Cold if nothing ran."""
    reader, writer = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
    with open(reader, "rb", buffering=0) as started:
        try:
            client = subprocess.Popen(
                [run.CLIENT, "--turbod-started", str(writer), *arguments],
                env=env,
                cwd=cwd,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[writer],
            )
        except OSError as error:
            raise Cold("client_unreachable", f"{briefing.UNREACHABLE}: {error.strerror}") from None
        finally:
            os.close(writer)
        stdout, stderr = client.communicate(stdin)
        if not started.read(1):
            reason = f"{run.CLIENT} ended as it started, or is of another release"
            raise Cold("client_unreachable", reason)
    return client.returncode, stdout, stderr
