"""The hook's side of turbod's wire format. protocol/testdata/vectors.json holds it to Go's."""

from __future__ import annotations

import io
import struct
from typing import Any, Mapping

from .errors import Cold

VERSION = 1
WAIT, DECLINE, STDOUT, STDERR, NOTE, WARM_UP = 2, 4, 7, 8, 32, 34
MAX_BODY = 4 << 20
MAX_DATA = 64 << 20
ANSWER_TIMEOUT = 5  # seconds of silence, before the commit

_HEADER = struct.Struct(">BBII")


class ProtocolError(Exception):
    """The peer is not a turbod of this version."""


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


def pack(value: Any) -> bytes:
    """Encodes text, bytes, booleans, counts, floats, lists and maps of fewer than 16 fields."""
    if isinstance(value, (str, bytes)):
        return _text(value if isinstance(value, bytes) else value.encode(errors="surrogateescape"))
    if isinstance(value, bool):
        return b"\xc3" if value else b"\xc2"
    if isinstance(value, int):
        return struct.pack(">BQ", 0xCF, value)
    if isinstance(value, float):
        return struct.pack(">Bd", 0xCB, value)
    if isinstance(value, list):
        return b"".join([_count(len(value)), *map(pack, value)])
    return b"".join([b"%c" % (0x80 | len(value)), *(pack(k) + pack(v) for k, v in value.items())])


def frame(kind: int, body: bytes = b"", data_size: int = 0) -> bytes:
    """Returns a frame up to its data, which the caller sends after it."""
    if len(body) > MAX_BODY:
        raise Cold("too_large", f"a body of {len(body)} bytes is over the limit of 4 MiB")
    if data_size > MAX_DATA:
        raise Cold("too_large", f"the payload has {data_size} bytes, over the limit of 64 MiB")
    return _HEADER.pack(VERSION, kind, len(body), data_size) + body


def note(fields: Mapping[str, str | float | list[int]]) -> bytes:
    """Takes fewer than 16 fields."""
    sent = {k: v.encode(errors="replace") if isinstance(v, str) else v for k, v in fields.items()}
    return frame(NOTE, pack(sent))


def _exactly(stream: io.BufferedIOBase, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EOFError("EOF")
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
    if 0x90 <= code <= 0x9F:
        return [_scalar(stream) for _ in range(code & 0x0F)]
    if 0xA0 <= code <= 0xBF:
        size = code & 0x1F
    elif 0xD9 <= code <= 0xDB:
        size = int.from_bytes(_exactly(stream, 1 << (code - 0xD9)), "big")
    else:
        raise ProtocolError(f"unexpected msgpack type {code:#x}")
    return _exactly(stream, size).decode(errors="replace")


def fields(body: bytes) -> dict[str, Any]:
    """Decodes a small map of scalars and short lists, which is all that a task is sent."""
    stream = io.BytesIO(body)
    code = _exactly(stream, 1)[0]
    if code & 0xF0 != 0x80:
        raise ProtocolError("the body is not a small map")
    return {_scalar(stream): _scalar(stream) for _ in range(code & 0x0F)}
