import importlib.util
import pathlib
import subprocess
import sys
import zipfile

import pytest
from ansible.release import __version__
from turbod_worker import core
from turbod_worker.payload import Payload

UTILS = "ansible/module_utils/"
# A machine with an older Python gets an older release as its newest.
HAS_MASKER = int(__version__.split(".")[1]) >= 22
needs_masker = pytest.mark.skipif(not HAS_MASKER, reason="the masker is new in core 2.22")
STATES = [
    pytest.param(state, id=state.name, marks=[needs_masker] if "secret" in state.name else [])
    for state in core._STATE
]


@pytest.fixture(scope="module")
def whole_core(tmp_path_factory):
    """A payload with all of the installed core's module_utils."""
    root = pathlib.Path(importlib.util.find_spec("ansible").origin).parent.parent
    path = tmp_path_factory.mktemp("core") / "payload.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for file in (root / UTILS).rglob("*.py"):
            archive.write(file, file.relative_to(root))
    return str(path)


@pytest.fixture
def payload(whole_core):
    return Payload(whole_core, "ansible.modules.ping")


def edit(payload, module, old, new):
    file = module.replace(".", "/") + ".py"
    assert old.encode() in payload.files[file]
    payload.files[file] = payload.files[file].replace(old.encode(), new.encode())


def test_the_installed_core_is_known(payload):
    assert core.unknown_state(payload) == ""


@pytest.mark.parametrize("state", STATES)
def test_renamed_state_is_named(payload, state):
    edit(payload, state.module, state.name, state.name + "_2")
    assert core.unknown_state(payload) == f"{state.module}.{state.name}"


@pytest.mark.parametrize("state", STATES)
def test_state_of_another_shape_is_named(payload, state):
    edit(payload, state.module, f"\n{state.name}", f"\n{state.name} = Box()\n_old{state.name}")
    assert core.unknown_state(payload) == f"{state.module}.{state.name}"


@pytest.mark.parametrize(
    "file",
    [
        "common/warnings",
        "_internal/_traceback",
        pytest.param("_internal/_secrets", marks=needs_masker),
    ],
)
def test_a_moved_module_is_named(payload, file):
    del payload.files[f"{UTILS}{file}.py"]
    assert file.replace("/", ".") in core.unknown_state(payload)


@needs_masker
@pytest.mark.parametrize("new", ["self._finder = ", "self._count = 0\n        self._matcher = "])
def test_another_masker_is_named(payload, new):
    edit(payload, core.INTERNAL + "_secrets", "self._matcher = ", new)
    assert core.unknown_state(payload).endswith(".SecretMasker")


def test_a_new_global_counts_only_in_core(payload):
    source = b'def remember(value):\n    """Sets a\n    global for later."""\n    global _last\n'
    payload.files[UTILS + "of_a_role.py"] = source
    assert core.unknown_state(payload) == ""
    payload.files[UTILS + "common/memory.py"] = source
    assert core.unknown_state(payload) == "ansible.module_utils.common.memory._last"


@needs_masker
def test_nothing_of_a_task_is_left():
    program = """
from ansible.module_utils import basic, secrets
from ansible.module_utils.common import warnings
from ansible.module_utils.facts import timeout
from turbod_worker import core

def seen():
    masked = secrets._secret_masker.mask_string("say a-long-password")
    return basic._ANSIBLE_ARGS, timeout.GATHER_TIMEOUT, len(core.notice_stores()[0]), masked

first = seen()
basic._ANSIBLE_ARGS, timeout.GATHER_TIMEOUT = b"{}", 5
warnings._global_warnings["careful"] = None
secrets._secret_masker.register_secret_text("a-long-password")
assert all(now != then for now, then in zip(seen(), first))
core.forget_task()
assert seen() == first
"""
    subprocess.run([sys.executable, "-B", "-c", program], check=True)
