"""One call: takes on the caller's surroundings, and runs the payload as its wrapper would."""

from __future__ import annotations

import ast
import contextlib
import os
import resource
import signal
import sys
from typing import Any

from .. import core
from ..channel import Channel, Message
from ..payload import TURBO_MODULE
from ..resident import turbo_mode
from ..warm import inputs, inspector
from . import bytecode, surroundings, terminal
from .importer import IMPORTER

_NO_EXIT = '{"msg": "New-style module did not handle its own exit", "failed": true}'
# A base starts on pipes. Each of its streams, and whether Python chose to flush it at every line.
_STREAMS: list[tuple[Any, bool]] = [
    (stream, stream.line_buffering) for stream in (sys.__stdout__, sys.__stderr__) if stream
]


class Call:
    """A call that the client has not yet committed. Making one runs nothing of the module."""

    def __init__(self, request: Message) -> None:
        fields = request.fields
        self.fqn: str = fields["fqn"]
        self.zip = os.fsdecode(bytes.fromhex(fields["zip"]))
        self.forced: bool = fields["forced"]  # TURBO_MODE=resident
        self.era: str = fields["era"]
        bytecode.keep_as_told(fields)
        self._fields = fields
        self._params = request.data
        self._fds = request.fds

    def accept(self, channel: Channel, enter: bool = True, again: bool = False) -> bool:
        """Prepare, tell the daemon, and return whether the client committed.

        enter is False in a process that has had the caller's surroundings from its start.
        """
        try:
            if enter:
                surroundings.enter(self._fields, self._fds[0], again)
        except OSError as error:
            channel.send({"error": f"cannot take on the caller's surroundings: {error.strerror}"})
            return False
        finally:
            self.discard()
        outdated = inputs.outdated() if enter else ""
        if outdated:
            channel.send({"outdated": outdated})
            return False
        channel.send({})
        order = channel.receive()
        if order is None or not order.fields["go"]:
            return False
        channel.endanger_group(True)
        _connect_streams(order)
        return True

    def discard(self) -> None:
        while self._fds:
            os.close(self._fds.pop())

    def run(self, replay_output: bool) -> int:
        """Run the module. Return its exit status, or minus the signal that Python would die of."""
        try:
            if replay_output:
                for stream, text in zip((sys.stdout, sys.stderr), inspector.printed()):
                    stream.buffer.write(text)
                sys.stderr.flush()
            self._as_wrapper()
        except SystemExit as request:
            return _status(request.code)
        except BaseException as error:
            with contextlib.suppress(BaseException):
                sys.excepthook(type(error), error, error.__traceback__)
            return -signal.SIGINT if isinstance(error, KeyboardInterrupt) else 1
        return 0

    def _as_wrapper(self) -> None:
        try:
            os.getcwd()
        except OSError:
            try:
                os.chdir(os.path.expanduser("~"))
            except OSError:
                os.chdir("/")
        if self._fields["nofile"]:
            hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            with contextlib.suppress(ValueError):
                resource.setrlimit(
                    resource.RLIMIT_NOFILE, (min(hard, self._fields["nofile"]), hard)
                )

        turbo = IMPORTER.payload is not None and IMPORTER.payload.holds(TURBO_MODULE)
        IMPORTER.entry = turbo_mode.enter if turbo else None
        if not self._fields["profile"]:
            core.run_module(self.fqn, self.zip, self._params)
            print(_NO_EXIT)
            sys.exit(1)
        more: dict[str, object] = {"profile": self._fields["profile"]}
        if self._fields["secrets"]:
            secrets = self._fields["secrets"]
            more["secrets"] = frozenset(() if secrets == "[]" else ast.literal_eval(secrets))
        core.run_through_loader(self.fqn, self.zip, self._params, **more)


def _connect_streams(verdict: Message) -> None:
    """The module gets its caller's own, so whoever reads them waits for just what they would cold."""
    for target, fd in enumerate(verdict.fds[:3]):
        os.dup2(fd, target)
        os.close(fd)
    if verdict.fields["terminal"]:
        terminal.attach(verdict.fds[3], verdict.fields["hang_up"])
    for stream, on_pipe in _STREAMS:
        if not stream.closed:
            wanted = on_pipe or (stream.isatty() and not stream.write_through)
            if stream.line_buffering != wanted:
                stream.reconfigure(line_buffering=wanted)


def _status(code: object) -> int:
    if code is None:
        return 0
    if isinstance(code, int):
        return code & 0xFF
    with contextlib.suppress(Exception):
        print(code, file=sys.stderr)
    return 1
