"""Asks the user each question once. At all other times Ansible has no standard streams."""

from __future__ import annotations

import collections
import contextlib
import os
import sys
from typing import Any, Callable, Iterator

from ..core import observed
from . import channel, secrets

_users_streams: list[int] = []
_times_asked: collections.Counter[str] = collections.Counter()


def install() -> None:
    _users_streams.extend(os.dup(fd) for fd in (0, 2, 2))  # compare's output is for its verdict
    nothing = os.open(os.devnull, os.O_RDWR)
    _use_streams([nothing] * 3)
    os.close(nothing)
    stdout: Any = sys.stdout
    stdout.reconfigure(line_buffering=True)  # as on a terminal: pause does not flush its question
    observed.around_questions(_ask_once, _with_users_streams)


def _use_streams(descriptors: list[int]) -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    for stream, descriptor in enumerate(descriptors):
        os.dup2(descriptor, stream)


@contextlib.contextmanager
def _with_users_streams() -> Iterator[None]:
    before = [os.dup(fd) for fd in range(3)]
    _use_streams(_users_streams)
    try:
        yield
    finally:
        _use_streams(before)
        for descriptor in before:
            os.close(descriptor)


def _ask_once(question: str, private: bool, ask: Callable[[], Any]) -> Any:
    """An answer is text or bytes. The same question may come again in one run, for another answer."""
    _times_asked[question] += 1
    key = ascii((question, _times_asked[question]))
    kept = channel.send("recall", key=key).get("answer")
    if not kept:
        try:
            with _with_users_streams():
                given = ask()
            kept = [isinstance(given, bytes), os.fsencode(given).hex()]
        finally:
            channel.send("remember", key=key, answer=kept)
    is_bytes, answer = kept[0], bytes.fromhex(kept[1])
    if private:
        secrets.tell(os.fsdecode(answer))
        observed.register_secret(os.fsdecode(answer))
    return answer if is_bytes else os.fsdecode(answer)
