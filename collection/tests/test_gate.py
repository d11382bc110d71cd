import functools
import sys
import types

import pytest
from plugin_utils.core import gate, plugin_paths
from plugin_utils.core.gate import Feature, has, uses


def wrapped(function):
    return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


class Loader:
    def __init__(self):
        self._paths = [getattr(each, "_inner", None) for each in ()]

    @wrapped
    def _load(self, name, path, quiet=False):
        return self._cache


@pytest.fixture(autouse=True)
def core(monkeypatch):
    module = types.ModuleType("some_core")
    module.Loader = Loader
    monkeypatch.setitem(sys.modules, "some_core", module)
    monkeypatch.setattr(gate, "RELEASE", (2, 19))


@pytest.mark.parametrize(
    "need",
    [
        has("some_core:Loader._load"),
        has("some_core:Loader._load", "self name path"),
        has("some_core:Loader._load", "self name ..."),
        uses("some_core:Loader.__init__", "_paths _inner"),
        uses("some_core:Loader._load", "_cache"),
        has("some_core:Loader._later", since=20),
        has("some_core:Loader._earlier", until=18),
        has("PLUGIN:Loader._load"),
        has("PLUGIN:wrapped", "function"),
    ],
)
def test_a_name_in_its_known_shape_passes(need):
    assert Feature("f", need).problem(Loader) == ""


@pytest.mark.parametrize(
    "need, named",
    [
        (has("some_core:Loader._gone"), "Loader._gone"),
        (has("no_such_core:Loader"), "Loader"),
        (has("some_core:Loader._load", "self path name"), "Loader._load"),
        (has("some_core:Loader._load", "self name"), "Loader._load"),  # it needs one more
        (uses("some_core:Loader.__init__", "_paths _cache"), "_cache"),
        (has("some_core:Loader._now", since=19, until=19), "Loader._now"),
    ],
)
def test_a_change_is_named(need, named):
    assert Feature("f", has("some_core:Loader"), need).problem().endswith(f"has changed {named}")


def test_a_later_release_lacks_only_what_rests_on_its_source(monkeypatch):
    monkeypatch.setattr(gate, "RELEASE", (3, 0))
    assert Feature("f", has("some_core:Loader")).problem() == ""
    assert Feature("f", read_source=True).problem().endswith("is unknown")


@pytest.mark.parametrize(
    "given, left",
    [("/ours", None), ("/ours:/ours", ""), ("/ours:/a::/b", "/a::/b"), ("/a", "/a")],
)
def test_a_variable_is_left_as_the_user_had_it(monkeypatch, given, left):
    monkeypatch.setenv("SOME_PATH", given)
    assert plugin_paths.remove_from("SOME_PATH", "/ours") == (given != left)
    assert plugin_paths.os.environ.get("SOME_PATH") == left
