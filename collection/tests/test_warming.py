import types

import pytest
from plugin_utils.core import builder, plays
from plugin_utils.speedups.background import Mailbox
from plugin_utils.speedups.unit import LocalCall
from plugin_utils.speedups.warming import plan, prebuilder, warm_up
from plugin_utils.speedups.warming.plan import PLAIN_PLACE, UNKNOWN_PLACE, Step
from plugin_utils.store import Store

HERE = LocalCall("/usr/bin/python3", {}, "/")


@pytest.fixture
def world(monkeypatch, tmp_path):
    """Records the modules that are built, and those whose warm-up is asked for."""
    seen = types.SimpleNamespace(built=[], warmed=[])

    def build(step):
        seen.built.append(step.module)
        return None if step.module == "missing" else builder.Built(step.module, b"", 0)

    def run(steps, mailbox=None):
        one = prebuilder.Prebuilder(Store("", str(tmp_path / "run")), {PLAIN_PLACE: HERE})
        one.add(steps)
        one.run(mailbox)

    monkeypatch.setattr(prebuilder, "_build", build)
    monkeypatch.setattr(builder, "module_utils_paths", list)
    monkeypatch.setattr(warm_up, "request", lambda _, to, got: seen.warmed.append((got.path, to)))
    seen.run = run
    return seen


def sure(module, place=PLAIN_PLACE):
    return Step(module, (), place, True)


def test_all_are_built_but_only_those_sure_to_come_are_warmed(world):
    maybe = Step("maybe", (), PLAIN_PLACE)
    world.run(
        [maybe, sure("missing"), sure("anywhere", UNKNOWN_PLACE), sure("later", 7), sure("a")]
    )
    assert world.built == ["maybe", "missing", "anywhere", "later", "a"]
    assert world.warmed == [("a", HERE)]


def test_a_run_warms_a_module_once_for_each_destination(world):
    there = HERE._replace(variables={"A": "1"})
    mailbox = Mailbox()
    mailbox.send(prebuilder.CALLED, 7, tuple(there))
    world.run([sure("a")])
    world.run([sure("a"), sure("a", 7)], mailbox)
    mailbox.close()
    assert world.warmed == [("a", HERE), ("a", there)]


def test_a_play_cannot_fill_the_daemon(world):
    world.run(sure(f"m{number}") for number in range(1000))
    assert (len(world.built), len(world.warmed)) == (200, 32)


def test_an_included_file_is_read_without_templating(monkeypatch):
    files = {
        "/tasks/main.yml": [
            {"name": "plain", "ping": None},
            {"shell": "true", "when": "x"},
            {"stat": None, "become": True},
            {"block": [{"include_tasks": "sub/more.yml"}], "rescue": [{"slurp": None}]},
            {"include_tasks": "{{ lookup('pipe', 'true') }}"},
        ],
        "/tasks/sub/more.yml": [{"a.b.c": None}, {"import_tasks": {"file": "../main.yml"}}],
    }
    monkeypatch.setattr(plays, "read_yaml", lambda _, path: files[path])
    reader = plan.Reader(None)
    steps = reader.of_file("/tasks/main.yml", sure("include_tasks"))
    assert [(step.module, step.place, step.certain) for step in steps] == [
        ("ping", PLAIN_PLACE, True),
        ("ansible.legacy.command", PLAIN_PLACE, False),
        ("stat", UNKNOWN_PLACE, True),
        ("a.b.c", PLAIN_PLACE, True),
        ("slurp", PLAIN_PLACE, False),
    ]
    assert reader.files == list(files)
