"""A short-lived fork that compiles a base's first payload on another core, while its template imports."""

from __future__ import annotations

import contextlib
import os
import select
from typing import Any

from ..call import bytecode
from ..call.importer import IMPORTER
from ..channel import Channel
from ..payload import Payload


def serve(channel: Channel, order: dict[str, Any]) -> None:
    """It only fills a cache, so it may stop at any point."""
    bytecode.keep_as_told(order)
    with contextlib.suppress(OSError):
        payload = Payload(os.fsdecode(bytes.fromhex(order["zip"])), order["fqn"])
        # The template starts with small files, and gets to the large ones late.
        for name, source in sorted(payload.files.items(), key=lambda file: -len(file[1])):
            if select.select([channel], [], [], 0)[0]:
                return
            if name.endswith(".py"):
                with contextlib.suppress(SyntaxError, ValueError):  # the call reports it
                    bytecode.compiled(source, name, IMPORTER.bytecode_dir)
