"""community.docker.docker: `docker exec -i CONTAINER SHELL -c COMMAND`, which answers become's prompt once."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError

from ...core import ssh as core_ssh
from ..escalation import Output
from .tool import Tool


class Docker(Tool):
    name = "docker"
    module = "ansible_collections.community.docker.plugins.connection.docker"

    def container(self, connection: Any) -> str:
        return connection.get_option("remote_addr")

    def prompt_answerer(self, connection: Any) -> Output:
        return _Prompt(connection)


class _Prompt(Output):
    """Drops the output up to become's prompt or its mark of success. The command's input then follows the reply."""

    def __init__(self, connection: Any) -> None:
        super().__init__()
        self._connection, self._become = connection, connection.become
        self._seen, self._silent_seconds, self._answered = b"", 0, False

    def take(self, stream: int, data: bytes) -> bytes | None:
        if self._answered:
            return super().take(stream, data)
        self._seen, self._silent_seconds = self._seen + data, 0
        if self._become.check_success(self._seen):
            self._answered = True
            after = self._seen.partition(self._become.success.encode())[2]
            super().take(0, after.partition(b"\n")[2])
            return b""
        if self._become.check_password_prompt(self._seen):
            self._answered = True
            return core_ssh.become_password(self._connection) + b"\n"
        return None

    def tick(self) -> None:
        self._silent_seconds += 1
        if self._silent_seconds > self._connection.get_option("container_timeout"):
            self._require_answer("timeout waiting for privilege escalation password prompt")

    def text(self, stream: int) -> bytes:
        self._require_answer("privilege output closed while waiting for password prompt")
        return super().text(stream)

    def _require_answer(self, problem: str) -> None:
        if not self._answered:
            raise AnsibleError(f"{problem}:\n{self._seen.decode(errors='surrogateescape')}")
