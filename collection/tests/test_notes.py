"""What the hook tells the run's report."""

import os
import socket
import threading

import pytest
from plugin_utils.client import helper, wire


@pytest.fixture
def listener(monkeypatch):
    name = f"turbod-run-{os.urandom(8).hex()}"
    monkeypatch.setattr(helper, "_name", name + "/token")
    monkeypatch.setattr(helper, "_reported", True)
    monkeypatch.setattr(helper, "_notes", None)
    with socket.socket(socket.AF_UNIX) as sock:
        sock.bind("\0" + name)
        sock.listen()
        yield sock


def received(listener):
    notes = []
    with listener.accept()[0] as sock, sock.makefile("rb") as stream:
        while stream.peek(1):
            notes.append(wire.fields(wire.read(stream)[1]))
    return notes


def test_thousands_of_notes_reach_a_helper_that_is_behind(listener):
    notes = []
    reader = threading.Timer(0.2, lambda: notes.extend(received(listener)))
    reader.start()
    for number in range(5000):
        helper.note("unforked", count=number)
    helper._notes[1].close()
    reader.join()
    assert [note["count"] for note in notes] == list(range(5000))


def test_a_stuck_helper_is_waited_for_once(listener, monkeypatch):
    monkeypatch.setattr(helper, "_NOTE_TIMEOUT", 0.05)
    for _ in range(100_000):
        helper.note("warm")
    assert not helper._reported


def test_forks_are_noted_by_reason(listener):
    helper.note_forks(7, {"a lookup": 2})
    helper._notes[1].close()
    assert [(n["kind"], n.get("reason"), n["count"]) for n in received(listener)] == [
        ("unforked", None, 7),
        ("forked", "a lookup", 2),
    ]
