"""The client's side of turbod's wire format. protocol/testdata/vectors.json holds it to Go's."""

from __future__ import annotations

import io
import os
import re
import struct
from typing import Any

VERSION = 1
CALL, WAIT, OFFER, DECLINE, COMMIT, SIGNAL, STDOUT, STDERR, EXIT = range(1, 10)
MAX_BODY = 4 << 20
MAX_DATA = 64 << 20
PATIENCE = 5  # seconds of silence, before the commit
BUILTIN = "ansible.builtin"

_HEADER = struct.Struct(">BBII")
_MODULE = re.compile(rb"""['"]ansible_collections\.([\w-]+\.[\w-]+)\.""")


class ProtocolError(Exception):
    """The peer closed the connection, or is not a turbod of this version."""


def _text(value: bytes) -> bytes:
    size = len(value)
    if size < 32:
        return b"%c%b" % (0xA0 | size, value)
    if size < 1 << 8:
        return b"\xd9%c%b" % (size, value)
    return (
        struct.pack(">BH", 0xDA, size) if size < 1 << 16 else struct.pack(">BI", 0xDB, size)
    ) + value


def _count(size: int) -> bytes:
    if size < 16:
        return bytes([0x90 | size])
    return struct.pack(">BH", 0xDC, size) if size < 1 << 16 else struct.pack(">BI", 0xDD, size)


def frame(kind: int, body: bytes = b"", data_size: int = 0) -> bytes:
    """Returns a frame up to its data, which the caller sends after it."""
    if len(body) > MAX_BODY or data_size > MAX_DATA:
        raise ProtocolError("the frame is too large")
    return _HEADER.pack(VERSION, kind, len(body), data_size) + body


def call(build: bytes, python: bytes, env: list[bytes], cwd: bytes, payload_size: int) -> bytes:
    parts = [b"\x84\xa5build", _text(build), b"\xa6python", _text(python), b"\xa3env"]
    parts += [_count(len(env)), *map(_text, env), b"\xa3cwd", _text(cwd)]
    return frame(CALL, b"".join(parts), payload_size)


def signal(number: int) -> bytes:
    return frame(SIGNAL, b"\x81\xa6number%c" % number)


def _exactly(stream: io.BufferedIOBase, size: int) -> bytes:
    data = stream.read(size) if size else b""
    if data is None or len(data) < size:
        raise ProtocolError("EOF")
    return data


def read(stream: io.BufferedIOBase) -> tuple[int, bytes, bytes]:
    """Returns the next frame's kind, body and data."""
    version, kind, body, data = _HEADER.unpack(_exactly(stream, _HEADER.size))
    if version != VERSION or body > MAX_BODY or data > MAX_DATA:
        raise ProtocolError("the frame is not of this protocol version")
    return kind, _exactly(stream, body), _exactly(stream, data)


def _scalar(stream: io.BytesIO) -> Any:
    code = _exactly(stream, 1)[0]
    if code < 0x80 or code >= 0xE0:
        return code if code < 0x80 else code - 0x100
    if code in (0xC0, 0xC2, 0xC3):
        return code == 0xC3
    if 0xCC <= code <= 0xD3:
        return int.from_bytes(_exactly(stream, 1 << (code - 0xCC) % 4), "big", signed=code >= 0xD0)
    if 0xA0 <= code <= 0xBF:
        size = code & 0x1F
    elif 0xD9 <= code <= 0xDB:
        size = int.from_bytes(_exactly(stream, 1 << (code - 0xD9)), "big")
    else:
        raise ProtocolError(f"unexpected msgpack type {code:#x}")
    return _exactly(stream, size).decode(errors="replace")


def fields(body: bytes) -> dict[str, Any]:
    """Decodes a small map of scalars, which is all that a daemon sends during a call."""
    stream = io.BytesIO(body)
    code = _exactly(stream, 1)[0]
    if code & 0xF0 != 0x80:
        raise ProtocolError("the body is not a small map")
    return {_scalar(stream): _scalar(stream) for _ in range(code & 0x0F)}


def collection_of(payload: bytes) -> str:
    """A wrong answer is safe: a daemon declines the payloads of other collections."""
    for anchor in (b"\nmodule_fqn=", b" runpy.run_module(mod_name="):
        start = payload.rfind(anchor)
        if start >= 0:
            found = _MODULE.match(payload, start + len(anchor))
            return found[1].decode() if found else BUILTIN
    return BUILTIN


def runtime_directory(setting: str, cwd: str) -> str:
    if setting:
        return os.path.normpath(os.path.join(cwd, setting))
    uid = os.geteuid()
    try:
        if os.stat(f"/run/user/{uid}").st_uid == uid:
            return f"/run/user/{uid}/turbod"
    except OSError:
        pass
    return f"/tmp/turbod-{uid}"
