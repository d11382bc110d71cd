"""Holds the hook to what Go reads and writes."""

import io
import json
import os
import unittest
from unittest import mock

from conftest import ROOT
from plugin_utils.client import settings, wire
from plugin_utils.command import ansiballz


class Vectors(unittest.TestCase):
    with open(os.path.join(ROOT, "protocol/testdata/vectors.json"), encoding="utf-8") as file:
        vectors = json.load(file)

    def test_constants(self):
        for name, value in self.vectors["constants"].items():
            self.assertEqual(getattr(wire, name), value, name)

    def test_frames(self):
        for vector in self.vectors["frames"]:
            name, body, data = vector["name"], vector["body"], vector["data"].encode()
            frame = bytes.fromhex(vector["frame"])
            if name == "NOTE":
                self.assertEqual(wire.note(body), frame)
            else:
                kind, packed, got = wire.read(io.BytesIO(frame))
                self.assertEqual((kind, got), (getattr(wire, name, frame[1]), data))
                self.assertEqual(wire.fields(packed) if packed else None, body)
                for size in range(len(frame)):
                    self.assertRaises(EOFError, wire.read, io.BytesIO(frame[:size]))

    def test_settings(self):
        for vector in self.vectors["settings"]:
            with mock.patch.dict(os.environ, {vector["name"]: vector["value"]}, clear=True):
                try:
                    settings.check_run()
                    read = [*settings.Settings.of({}), settings.is_yes("TURBO_SSH")]
                except settings.Invalid as error:
                    read = str(error)
            self.assertEqual(read, vector["read"], vector)

    def test_payloads(self):
        for vector in self.vectors["payloads"]:
            script = b"#" * vector["padding"] + vector["text"].encode()
            names = list(ansiballz.names_of(script)) if ansiballz.is_payload(script) else None
            self.assertEqual(names, vector["names"], vector)
