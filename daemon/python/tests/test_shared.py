import os
import warnings

import pytest
from turbod_worker.shared import bytecode, entries, stamps


def test_a_stamp_shows_every_change_however_soon_it_comes(tmp_path):
    file, seen = tmp_path / "file", set()
    for digit in "01234":
        file.write_text(digit)
        os.utime(file, (0, 0))
        seen.add(stamps.of_file(str(file)))
    assert len(seen) == 5
    assert stamps.of_file(str(file)) in seen
    assert stamps.of_file(str(tmp_path / "absent")) is None


def test_a_young_file_on_a_coarse_clock_counts_as_changed(monkeypatch):
    class Info:
        st_ino = st_size = 1
        st_mtime_ns = st_ctime_ns = 100 * 10**9

    monkeypatch.setattr(stamps, "_stat", lambda _: Info)
    monkeypatch.setattr(stamps, "_now", (n * 10**8 for n in (1001, 1010, 1030, 1040)).__next__)
    young, still_young, old, older = (stamps.of_file("file") for _ in range(4))
    assert len({young, still_young, old}) == 3 and old == older


def test_a_trees_stamp_follows_links_and_overlooks_bytecode(tmp_path):
    for name in ("tree/__pycache__", "linked"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "tree/link").symlink_to("../linked")
    roots = [str(tmp_path / "tree")]
    before = stamps.of_trees(roots)
    (tmp_path / "tree/__pycache__/a.pyc").touch()
    assert stamps.of_trees(roots) == before
    (tmp_path / "linked/a.py").touch()
    assert stamps.of_trees(roots) != before


@pytest.mark.parametrize(
    "damage",
    [
        "printf x >> key",
        ": > key",
        "chmod o+w key",
        "mv other key",
        "mv key moved; ln -s moved key",
        "rm key; mkfifo key",
        "rm key; mkdir key",
    ],
)
def test_a_damaged_entry_is_absent(tmp_path, damage):
    for key in ("key", "other"):
        entries.write(str(tmp_path), key, b"content")
    assert entries.read(str(tmp_path), "key") == b"content"
    assert os.system(f"cd {tmp_path} && {damage}") == 0
    descriptors = os.listdir("/proc/self/fd")
    assert entries.read(str(tmp_path), "key") is None
    assert os.listdir("/proc/self/fd") == descriptors


def test_a_failed_write_leaves_nothing(tmp_path):
    (tmp_path / "key").mkdir()
    with pytest.raises(OSError):
        entries.write(str(tmp_path), "key", b"content")
    assert os.listdir(tmp_path) == ["key"]


def test_kept_code_takes_each_callers_file_name():
    cache, source = {}, b"def f(): pass"
    bytecode.compiled(source, "first.py", cache.get, cache.__setitem__)
    names = {}
    exec(bytecode.compiled(source, "second.py", cache.get, pytest.fail), names)
    assert names["f"].__code__.co_filename == "second.py"


def test_code_that_warns_or_is_broken_is_never_kept():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        bytecode.compiled(b"x = 1 is 1", "a.py", {}.get, pytest.fail)
    with pytest.warns(SyntaxWarning):
        bytecode.compiled(b"x = 1 is 1", "a.py", {}.get, pytest.fail)
    with pytest.raises(SyntaxError) as raised:
        bytecode.compiled(b"def", "a.py", {}.get, pytest.fail)
    assert raised.value.__context__ is None
