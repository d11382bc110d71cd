import zipfile

import pytest
from turbod_worker import adapters
from turbod_worker.call.importer import Importer
from turbod_worker.payload import Payload, is_core

TURBO = "ansible_collections/cloud/common/plugins/module_utils/turbo/"


@pytest.fixture
def payload(tmp_path):
    def make(files, fqn="ansible_collections.acme.demo.plugins.modules.probe"):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.zip"
        with zipfile.ZipFile(path, "w") as archive:
            for name, source in files.items():
                archive.writestr(name, source)
        return Payload(str(path), fqn)

    return make


def test_another_cloud_commons_classes_are_replaced(payload):
    made = payload({TURBO + "module.py": "start_server()", TURBO + "exceptions.py": ""})
    assert b"def conclude(" in made.files[TURBO + "module.py"]
    assert b"class EmbeddedModuleSuccess" in made.files[TURBO + "exceptions.py"]
    assert adapters.keeps_sessions(made)


def test_an_ordinary_payload_gains_nothing_and_runs_forked(payload):
    made = payload({"helper.py": ""})
    assert list(made.files) == ["helper.py"]
    assert not adapters.keeps_sessions(made)


def test_another_collection_that_uses_the_aws_helpers_runs_forked(payload):
    helper = "ansible_collections/amazon/aws/plugins/module_utils/botocore.py"
    files = {helper: "\ndef _boto3_conn(): boto3.session.Session()"}
    assert not adapters.keeps_sessions(payload(files))
    assert adapters.keeps_sessions(payload(files, "ansible_collections.community.aws.x.y.z"))


def test_a_file_that_was_missing_at_import_is_a_conflict(payload):
    importer = Importer()
    assert importer.find("optional") is None
    assert importer.conflict(payload({"other.py": ""})) == ""
    assert "optional.py was missing" in importer.conflict(payload({"optional.py": ""}))


def test_a_playbooks_module_utils_are_not_core():
    assert is_core("ansible.module_utils.common.warnings")
    assert not is_core("ansible.module_utils.my_helper")
