"""The two ways in which a call can fail to end warm."""

from __future__ import annotations


class Cold(Exception):
    """Nothing ran, so the builtin plugin may run the call. The codes are in protocol/codes.go."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code, self.reason = code, reason


class Failure(Exception):
    """The task must fail with this message, and the module must not run again."""
