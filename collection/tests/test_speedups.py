import ast
import atexit
import multiprocessing.util

import pytest
from plugin_utils import speedups
from plugin_utils.client import helper
from plugin_utils.core.gate import Feature, has
from plugin_utils.speedups.payloads.outlines import Outlines
from plugin_utils.speedups.unit import Speedup
from plugin_utils.store import Store

seen = []


class Steady(Speedup):
    name = "steady"

    def task_starts(self, task):
        seen.append((self.name, task))

    def task_ends(self):
        self.tell("ended", 1)

    def hear(self, *message):
        seen.append(message)


class Failing(Speedup):
    name = "failing"

    def task_starts(self, task):
        raise KeyError("a secret")


class Refused(Steady):
    name = "refused"
    needs = (Feature("its feature", has("os:gone")),)


@pytest.fixture
def install(monkeypatch, tmp_path):
    """Returns a function that installs units, and gives the report's reasons."""
    reasons = []
    seen.clear()
    monkeypatch.setenv("TURBO_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(helper, "note", lambda kind, code, reason: reasons.append(reason))
    monkeypatch.setattr(helper, "_lost", set())
    monkeypatch.setattr(speedups, "_units", {})
    monkeypatch.setattr(speedups, "_services", None)
    monkeypatch.setattr(atexit, "register", lambda *_: None)
    monkeypatch.setattr(multiprocessing.util, "register_after_fork", lambda *_: None)

    def install(*units):
        monkeypatch.setattr(speedups, "_ALL", units)
        speedups.install()
        return reasons

    return install


def test_a_unit_that_fails_or_is_refused_leaves_the_others(install):
    reasons = install(Failing, Refused, Steady)
    speedups.task_starts("one")
    speedups.task_starts("two")
    assert seen == [("steady", "one"), ("steady", "two")]
    assert [reason.partition(":")[0] for reason in reasons] == ["its feature", "failing"]
    assert "secret" not in reasons[1]


@pytest.mark.parametrize("name, value", [("TURBO_WITHOUT", "exit,steady"), ("TURBO_MODE", "off")])
def test_a_unit_can_be_switched_off(install, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert install(Steady) == []
    speedups.task_starts("one")
    assert seen == []


def test_a_message_arrives_before_the_next_task(install):
    install(Steady)
    speedups._units["steady"].task_ends()
    speedups.task_starts("next")
    assert seen == [("ended", 1), ("steady", "next")]


def test_each_unit_has_its_own_history(install):
    install(Steady, Failing)
    steady, failing = speedups._units.values()
    steady.remember({"a": [1]})
    assert (steady.recall(), failing.recall()) == ({"a": [1]}, None)


def test_an_outline_tells_imports_at_the_top_from_the_rest(tmp_path):
    outlines = Outlines(Store("", str(tmp_path)))
    source = b"import a\ntry:\n    from .b import c\nexcept E:\n    x = 1\n"
    tree = outlines.compile(source, "f", "exec", ast.PyCF_ONLY_AST)
    assert [type(node) for node in tree.body] == [ast.Import, ast.If]
    assert (tree.body[1].body[0].module, tree.body[1].body[0].level) == ("b", 1)
    assert outlines.ordinary
    outlines.compile(b"from ansible.module_utils import embed", "f", "exec", ast.PyCF_ONLY_AST)
    assert not outlines.ordinary
