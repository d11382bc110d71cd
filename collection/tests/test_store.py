import json
import os
import pathlib
import types

import pytest
from plugin_utils import store
from plugin_utils.shared import bytecode
from turbod_worker.call import bytecode as worker_bytecode

DISKS = pathlib.Path(__file__).parents[2] / "protocol/room/testdata/disks.json"


@pytest.mark.parametrize("vector", json.loads(DISKS.read_text()), ids=lambda vector: vector["name"])
def test_the_disk_reserve_is_that_of_package_room(vector):
    fields = {"f_" + name: value for name, value in vector.items()}
    disk = types.SimpleNamespace(f_frsize=vector["bsize"], **fields)
    assert store.fits(disk, vector["size"]) == vector["fits"]


def test_the_controller_finds_what_a_worker_compiled(tmp_path):
    kept = store.Store(str(tmp_path), str(tmp_path / "run"))
    worker_bytecode.compiled(b"x = 1", "in_a_zip.py", kept.lend(store.BYTECODE))
    code = bytecode.compiled(
        b"x = 1", "a.py", lambda key: kept.read(store.BYTECODE, key), pytest.fail
    )
    assert code == compile(b"x = 1", "a.py", "exec") and code.co_filename == "a.py"


def test_the_least_recently_used_entries_go_at_the_limit(tmp_path):
    kept = store.Store(str(tmp_path), str(tmp_path / "run"))
    for age, key in ((300, "oldest"), (200, "older"), (0, "new")):
        kept.write(store.HISTORY, key, bytes(3 << 19))
        path = tmp_path / store.FORMAT / store.HISTORY / key
        os.utime(path, (0, path.stat().st_mtime - age))
    assert sorted(os.listdir(path.parent)) == ["new", "older"]
