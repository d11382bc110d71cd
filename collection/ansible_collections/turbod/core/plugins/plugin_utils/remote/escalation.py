"""Collects a remote command's output, and answers become's prompt as the builtin ssh plugin would."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError

from ..core import ssh as core_ssh


class Output:
    """The output of a command without become."""

    def __init__(self) -> None:
        self._streams: tuple[list[bytes], list[bytes]] = ([], [])

    def take(self, stream: int, data: bytes) -> bytes | None:
        """stream is 0 for stdout and 1 for stderr. Returns anything to type in reply."""
        self._streams[stream].append(data)
        return None

    def tick(self) -> None:
        """Is called every second."""

    def text(self, stream: int) -> bytes:
        return b"".join(self._streams[stream])


class Escalation(Output):
    """The output of a command under become, less its prompt and its mark of success.

    The become plugin judges every line. The password leaves the controller only when it is asked for.
    """

    def __init__(self, connection: Any) -> None:
        super().__init__()
        self._connection, self._become = connection, connection.become
        self._timeout = 2 + connection.get_option("timeout")
        self._silent_seconds = 0
        self._unfinished = [b"", b""]  # each stream's last line so far
        self._awaits_prompt = bool(self._become.prompt)
        self._succeeded = False
        self._complaint = ""

    def take(self, stream: int, data: bytes) -> bytes | None:
        """Empty data says that the command has yet to start, or does so now."""
        if self._succeeded:
            return super().take(stream, data)
        self._silent_seconds = 0
        lines = (self._unfinished[stream] + data).splitlines(keepends=True)
        self._unfinished[stream] = b""
        prompted = False
        for line in lines:
            if self._succeeded:
                super().take(stream, line)
            elif self._become.expect_prompt() and self._become.check_password_prompt(line):
                prompted = True
            elif self._become.check_success(line):
                self._succeeded = True
            else:
                self._keep(stream, line, is_last=line is lines[-1])
        return self._answer(prompted)

    def _keep(self, stream: int, line: bytes, is_last: bool) -> None:
        if self._become.check_incorrect_password(line):
            self._complaint = "Incorrect"
        elif self._become.check_missing_password(line):
            self._complaint = self._complaint or "Missing"
        if is_last and not line.endswith(b"\n"):
            self._unfinished[stream] = line
        else:
            super().take(stream, line)

    def _answer(self, prompted: bool) -> bytes | None:
        if self._succeeded:
            for stream, line in enumerate(self._unfinished):
                super().take(stream, line)
        elif self._awaits_prompt:
            if prompted:
                self._awaits_prompt = False
                return core_ssh.become_password(self._connection) + b"\n"
        elif self._complaint or prompted:
            raise AnsibleError(f"{self._complaint or 'Incorrect'} {self._become.name} password")
        return None

    def tick(self) -> None:
        self._silent_seconds += 1
        if not self._succeeded and self._silent_seconds >= self._timeout:
            seen = self.text(0).decode(errors="surrogateescape")
            raise core_ssh.BECOME_TIMEOUT_ERROR(
                f"Timeout ({self._timeout}s) waiting for privilege escalation prompt: {seen}"
            )
