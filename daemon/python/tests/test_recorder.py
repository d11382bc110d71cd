import importlib
import os
import sqlite3  # noqa: F401
import sys
import time

import pytest
from turbod_worker.shared import recorder
from turbod_worker.shared.recorder import CONTENT, EXISTENCE, LISTING, VARIABLE, WRITTEN, Recorder


@pytest.fixture
def record(tmp_path, monkeypatch):
    """Import source as a library, with DATA naming a directory, and return the record."""
    (tmp_path / "site").mkdir()
    (tmp_path / "data").mkdir()
    (tmp_path / "data/file").write_text("one")
    (tmp_path / "data/link").symlink_to("file")
    (tmp_path / "data/dangling").symlink_to("nowhere")
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site"), *filter(None, sys.path)])
    monkeypatch.setattr(sys, "meta_path", sys.meta_path[1:])  # without pytest's own finder
    monkeypatch.chdir(tmp_path / "data")

    def run(source, **options):
        start = f"import os, socket, sys, time\nDATA = {str(tmp_path / 'data')!r}\n"
        (tmp_path / "site/library.py").write_text(start + source)
        try:
            with Recorder(**options) as record:
                importlib.import_module("library")
        finally:
            sys.modules.pop("library", None)
        return record

    return run


def changed(record):
    return {read[0] for read, found in record.reads.items() if recorder.answer(read) != found}


@pytest.mark.parametrize(
    "source, change, kind",
    [
        ("open(DATA + '/file').close()", "echo two > file", CONTENT),
        ("open(DATA + '/file').close()", "cp -p file new; mv new file", CONTENT),
        ("os.path.getmtime(DATA + '/file')", "touch file", CONTENT),
        ("os.path.exists(DATA + '/new')", "touch new", EXISTENCE),
        ("os.access(DATA + '/file', os.X_OK)", "chmod +x file", EXISTENCE),
        ("os.readlink(DATA + '/link')", "ln -sf ./file link", EXISTENCE),
        ("os.readlink(DATA + '/dangling')", "ln -sf elsewhere dangling", EXISTENCE),
        ("os.listdir(DATA)", "touch new", LISTING),
        ("import glob; glob.glob(DATA + '/*.conf')", "touch new.conf", LISTING),
        ("[entry.stat() for entry in os.scandir(DATA) if entry.is_file()]", "touch file", CONTENT),
    ],
)
def test_a_change_to_what_was_read_shows(record, source, change, kind):
    made = record(source)
    assert (made.objection, changed(made)) == ("", set())
    assert os.system(change) == 0
    assert changed(made) == {kind}


def test_a_file_that_was_only_looked_for_may_be_edited(record):
    made = record("os.path.isfile(DATA + '/file')")
    assert os.system("echo two > file; touch other") == 0
    assert changed(made) == set()


@pytest.mark.parametrize(
    "source, read",
    [
        ("os.getenv('COLOUR')", (VARIABLE, "COLOUR")),
        ("b'COLOUR' in os.environb", (VARIABLE, "COLOUR")),
        ("os.unsetenv('COLOUR')", (VARIABLE, "COLOUR")),
        ("os.environ.copy()", (recorder.ENVIRONMENT, None)),
        ("os.path.exists('relative')", (recorder.DIRECTORY, None)),
        ("os.umask(os.umask(0))", (recorder.UMASK, None)),
        ("socket.gethostname()", (recorder.SYSTEM, (("os", "uname"), ()))),
        ("import pwd; pwd.getpwuid(0)", (recorder.SYSTEM, (("pwd", "getpwuid"), (0,)))),
    ],
)
def test_surroundings_are_recorded_for_the_module_that_read_them(record, source, read):
    assert read in record(source).reads_by_module["library"]


OBJECTIONS = [
    ("os.getrandom(4)", "draws a random value"),
    ("import uuid; uuid.uuid4()", "draws a random value"),
    ("open('/dev/urandom', 'rb').close()", "draws a random value"),
    ("with socket.socket() as s: s.bind(('127.0.0.1', 0))", "uses the network"),
    ("socket.getaddrinfo('localhost', 1)", "uses the network"),
    ("import sqlite3; sqlite3.connect('made').close()", "opens a database"),
    ("os.system('touch made')", "runs a program"),
    ("open('made', 'w').close()", "changes a file"),
    ("os.link('file', 'made')", "changes a file"),
    ("os.mkfifo('made')", "changes a file"),
    ("os.kill(os.getpid.__wrapped__(), 0)", "sends a signal"),
    ("time.time()", "reads the clock"),
    ("time.strftime('%Y')", "reads the clock"),
    ("import datetime; datetime.datetime.now()", "reads the clock"),
    ("os.getpid()", "reads its process id"),
    ("os.getloadavg()", "reads the system's passing state"),
    ("open('/proc/meminfo').close()", "reads the system's passing state"),
    ("import ctypes; ctypes.CDLL(None).getuid()", "uses native code through ctypes or cffi"),
]


@pytest.mark.parametrize("source, why", OBJECTIONS)
def test_an_objection_names_the_deed_and_the_module(record, source, why):
    assert record(source).objection == why + " (in library)"


@pytest.mark.parametrize("source, why", [*OBJECTIONS, ("os.mkdir('made')", "changes a file")])
def test_a_dry_run_ends_before_the_deed(record, source, why):
    before = sorted(os.listdir())
    with pytest.raises(SystemExit, match=why):
        record(source, abort=sys.exit)
    assert sorted(os.listdir()) == before


def test_a_dry_run_sees_a_function_that_was_taken_before_it(record, monkeypatch):
    monkeypatch.setattr(sys, "clock", time.time, raising=False)
    with pytest.raises(SystemExit, match="reads the clock"):
        record("sys.clock()", abort=sys.exit, per_call=lambda _: True)


@pytest.mark.parametrize(
    "source",
    [
        "time.gmtime(0)",
        "socket.getaddrinfo('127.0.0.1', 1)",
        "import sqlite3; sqlite3.connect(':memory:').close()",
        "open('/dev/null', 'w').close(); open('/proc/cpuinfo').close()",
        "open(DATA + '/file').close()",  # our own look at its age reads the clock
    ],
)
def test_what_is_the_same_for_every_task_is_no_objection(record, source):
    assert record(source, abort=sys.exit, per_call=lambda _: True).objection == ""


def test_a_directory_that_was_made_is_a_read(record):
    made = record("os.mkdir(DATA + '/made')")
    assert made.objection == "" and (WRITTEN, os.path.abspath("made")) in made.reads


def test_the_spies_leave_with_the_recorder(record):
    def watched():
        return [id(each) for each in (os.stat, time.time, type(os.environ).__getitem__)]

    before = watched()
    made = record("assert os.stat in os.supports_fd")
    os.getenv("LATER")
    assert watched() == before and (VARIABLE, "LATER") not in made.reads
