"""Keeps HTTP connections from task to task, although a load balancer may forget one at any time.

A kept connection is only ever tried with a request that is safe to repeat. If that gets no answer,
it is sent again on a new connection. So a dead one can neither fail a task nor hang it.
"""

from __future__ import annotations

import contextlib
import importlib
import select
import sys
import time
from typing import Any, Callable, Iterator

from .. import events
from . import stamps
from .patches import Original, Patches

IDLE_TIMEOUT = 15  # seconds; a connection that has waited longer is not tried
ANSWER_TIMEOUT = 2  # seconds, for the first byte of the first answer
LOGOUT_ANSWER_TIMEOUT = 0.2  # a retiring worker must have time left for a new connection
_MAX_KEPT = 16

# The attributes of a urllib3 pool that say nothing about where its connections lead, or as whom.
_INCIDENTAL = frozenset("pool num_connections num_requests timeout retries headers".split())
_TLS_FILES = ("ca_certs", "ca_cert_dir", "cert_file", "key_file")


class Dead(Exception):
    """A kept connection has gone. No library takes this for an error of its own to handle."""


class Silent(Dead):
    """It was dropped without a word, or else the server is slow."""


@contextlib.contextmanager
def on_trial(connection: Any, timeout: float) -> Iterator[None]:
    """Make an http.client connection raise Dead in the block, unless its socket brings an answer."""
    kept = connection.sock

    def watched(method: Callable[..., Any], wait: bool) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            if connection.sock is not kept:  # the library saw that it was closed, and reconnected
                return method(*args, **kwargs)
            if wait and not _readable(kept, timeout):
                raise Silent
            try:
                return method(*args, **kwargs)
            except (OSError, sys.modules["http.client"].HTTPException):
                raise Dead from None

        return call

    connection.send = watched(connection.send, wait=False)
    connection.getresponse = watched(connection.getresponse, wait=True)
    try:
        yield
    except Dead:
        connection.close()
        raise
    finally:
        del connection.send, connection.getresponse


def report_silence() -> None:
    events.degraded(
        "connection_silent",
        f"a kept connection gave no answer within {ANSWER_TIMEOUT} s, "
        "so each task now makes its own to that server",
    )


def _readable(sock: Any, timeout: float) -> bool:
    poll = select.poll()
    poll.register(sock, select.POLLIN)
    return bool(poll.poll(timeout * 1000))


class Urllib3Connections:
    """Holds one connection for each server and TLS setting, outside the pools that tasks use.

    Whatever does not pass through _urlopen therefore finds its pool empty, as it would cold.
    """

    def __init__(self) -> None:
        self._patches = Patches("connections")
        self._installed = False
        self._used: dict[Any, object] = {}  # this call's pools, with their keys
        # With the pool, since a key may hold the addresses of its objects.
        self._kept: dict[object, tuple[Any, float, Any]] = {}
        self._silent: set[object] = set()

    def install(self) -> None:
        if not self._installed:
            self._installed = True
            with self._patches.guard():
                pool = importlib.import_module("urllib3").HTTPConnectionPool
                self._patches.wrap(pool, "urlopen", self._urlopen)

    def collect(self) -> None:
        """Empty the pools that the call used. An exception must retire the worker."""
        used, self._used = self._used, {}
        for pool, key in used.items():
            for connection in _take_idle(pool):
                if key in self._silent or self._patches.broken:
                    connection.close()
                else:
                    self._close(key)
                    self._kept[key] = connection, time.monotonic(), pool
        for key in list(self._kept)[:-_MAX_KEPT]:
            self._close(key)

    @property
    def broken(self) -> bool:
        """Report that collect no longer knows of every pool, so none may serve another task."""
        return self._patches.broken

    def _close(self, key: object) -> None:
        if key in self._kept:
            self._kept.pop(key)[0].close()

    def _urlopen(
        self,
        original: Original,
        pool: Any,
        method: str,
        url: str,
        body: Any = None,
        *_: Any,
        **__: Any,
    ) -> Any:
        if pool in self._used:
            return original()
        key = self._used[pool] = _key(pool)
        connection, since, _owner = self._kept.pop(key, (None, 0.0, None))
        if connection is None:
            return original()
        repeatable = method.upper() in ("GET", "HEAD") and not body
        if not repeatable or time.monotonic() - since > IDLE_TIMEOUT or not pool.pool.qsize():
            connection.close()
            return original()
        pool.pool.get_nowait()  # a place that no connection has yet is a None
        pool.pool.put_nowait(connection)
        try:
            with on_trial(connection, ANSWER_TIMEOUT):
                return original()
        except Silent:
            self._silent.add(key)
            report_silence()
        except Dead:
            pass
        return original()


def _key(pool: Any) -> object:
    settings = {name: value for name, value in vars(pool).items() if name not in _INCIDENTAL}
    files = [str(settings[name]) for name in _TLS_FILES if settings.get(name)]
    verifies = pool.scheme == "https" and "NONE" not in repr(pool.cert_reqs)
    by_system = verifies and not (pool.ca_certs or pool.ca_cert_dir)
    trust = stamps.of_authorities() if by_system else None
    return type(pool), repr(settings), stamps.of_folders(files), trust


def _take_idle(pool: Any) -> list[Any]:
    """Return the open connections, the most recently used last."""
    queue = pool.pool  # None once the pool is closed
    taken = [queue.get_nowait() for _ in range(queue.qsize() if queue else 0)]
    for _ in taken:
        queue.put_nowait(None)
    return [connection for connection in reversed(taken) if getattr(connection, "sock", None)]
