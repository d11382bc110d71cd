import marshal
import os
import pathlib
import subprocess
import sys

import pytest
from plugin_utils.speedups.libraries import trial

PLUGINS = str(pathlib.Path(trial.__file__).parents[3])
JUDGE = """
import marshal, sys
from plugin_utils.speedups.libraries import trial
verdicts = [tuple(trial.judge([name])) for name in sys.argv[1:]]
sys.stdout.buffer.write(marshal.dumps(verdicts))
"""
UNSAFE = {
    "entropy": ("os.getrandom(4)", "draws a random value"),
    "generator": ("import random; R = random.Random()", "draws a random value"),
    "binds": ("with socket.socket() as s: s.bind(('127.0.0.1', 0))", "uses the network"),
    "database": ("import sqlite3; sqlite3.connect('made').close()", "opens a database"),
    "native": ("import sqlite3", "loads _sqlite3, whose system library reads variables"),
    "directory": ("os.mkdir('made')", "changes a file"),
    "truncates": ("os.truncate(__file__, 0)", "changes a file"),
    "pipe": ("os.mkfifo('made')", "changes a file"),
    "program": ("os.system('touch made')", "runs a program"),
    "temporary": ("sys.audit('tempfile.mkdtemp', 'made')", "makes a temporary file"),
    "logs": ("sys.audit('syslog.syslog', 0, '')", "writes to the system's log"),
    "memory": ("open('/proc/meminfo').close()", "reads the system's passing state"),
    "space": ("os.statvfs('/')", "reads the system's passing state"),
    "clock": ("import threading; threading._time()", "reads the clock"),
    "timer": ("signal.alarm(100)", "sets a timer"),
    "handler": ("signal.signal(signal.SIGUSR1, print)", "handles a signal"),
    "duplicate": ("os.dup(2)", "keeps a file or connection open"),
    "timeout": ("socket.setdefaulttimeout(1)", "changes the interpreter's settings"),
    "handlers": (
        "import logging; logging.root.addHandler(logging.NullHandler())",
        "sets up logging",
    ),
    "profiles": ("sys.setprofile(None)", "watches the interpreter"),
    "exits": ("os._exit(0)", "ends the process, or never finishes"),
    "raises": ("1 / 0", "raises ZeroDivisionError"),
}


def judge(folder, sources):
    """Returns each library's verdict. A trial needs a process in which pytest has changed nothing."""
    for name, source in sources.items():
        (folder / f"lib_{name}.py").write_text(f"import os, signal, socket, sys\n{source}\n")
    out = subprocess.run(
        [sys.executable, "-B", "-c", JUDGE, *(f"lib_{name}" for name in sources)],
        env={**os.environ, "PYTHONPATH": PLUGINS},
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        check=True,
    )
    return {name: trial.Verdict(*each) for name, each in zip(sources, marshal.loads(out.stdout))}


@pytest.fixture(scope="module")
def unsafe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unsafe")
    return folder, judge(folder, {name: source for name, (source, _) in UNSAFE.items()})


@pytest.mark.parametrize("name", UNSAFE)
def test_an_unsafe_library_is_refused_before_it_does_harm(unsafe, name):
    folder, verdicts = unsafe
    assert verdicts[name].names == []
    assert verdicts[name].refused == {f"lib_{name}": UNSAFE[name][1]}
    assert not (folder / "made").exists() and (folder / f"lib_{name}.py").read_text()


def test_a_verdict_follows_what_the_library_read(tmp_path, monkeypatch):
    data = tmp_path / "data"
    data.mkdir()
    (data / "link").symlink_to("one")
    (data / "file").write_text("one")
    (tmp_path / "site").mkdir()
    monkeypatch.chdir(tmp_path / "site")
    monkeypatch.setenv("COLOUR", "a-secret")
    mask = os.umask(0o022)
    cases = {
        "variable": ("os.getenv('COLOUR')", lambda: monkeypatch.setenv("COLOUR", "red")),
        "content": (f"open('{data}/file').close()", lambda: (data / "file").write_text("two")),
        "link": (f"os.readlink('{data}/link')", lambda: os.system(f"ln -sf two {data}/link")),
        "umask": ("os.umask(os.umask(0))", lambda: os.umask(0o077)),
        "code": ("", lambda: pathlib.Path("lib_code.py").write_text("edited = True")),
        "sibling": ("", lambda: pathlib.Path("optional.py").touch()),
    }
    try:
        verdicts = judge(tmp_path / "site", {name: source for name, (source, _) in cases.items()})
        for name, (_, change) in cases.items():
            verdict = verdicts[name]._replace(beside=set())
            assert verdict.names == [f"lib_{name}"] and "a-secret" not in repr(verdict)
            holds = verdict.watch()
            assert verdict.applies() and holds(), name
            change()
            assert not verdict.applies(), name
            assert holds() == verdict.reads_hold() == (name == "variable"), name
    finally:
        os.umask(mask)
