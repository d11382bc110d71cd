"""Opens the notes database, once for as long as this process lives."""

from __future__ import annotations

import atexit
import os
import sqlite3

# A resident worker imports this file once, so these last from task to task.
# In any other Python they start empty, and the code works all the same.
_connections: dict[str, sqlite3.Connection] = {}
_uses: dict[str, int] = {}


def connect(path: str) -> tuple[sqlite3.Connection, int]:
    """Return the connection, and how many tasks it has served with this one."""
    # The key holds everything that tells one session from another. For an API, that is the
    # address, the credentials and the TLS settings.
    key = os.path.abspath(path)
    # A session can die between tasks. Find that out before the module changes anything.
    if key in _connections and not os.path.exists(key):
        _connections.pop(key).close()
    if key not in _connections:
        _connections[key] = sqlite3.connect(key)
        _connections[key].execute("CREATE TABLE IF NOT EXISTS notes (text TEXT PRIMARY KEY)")
        _uses[key] = 0
    _uses[key] += 1
    return _connections[key], _uses[key]


@atexit.register  # A helper's exit hook runs when the worker retires: the place to log out.
def _close_all() -> None:
    for connection in _connections.values():
        connection.close()
