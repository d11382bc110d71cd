import subprocess
import sys

from conftest import ROOT

# Ansible has loaded cryptography, so this takes the one file without its package's other imports.
LATE_VARIABLE = """
import os, sys, types
for name in ("plugin_utils", "plugin_utils.speedups", "plugin_utils.speedups.libraries"):
    sys.modules[name] = types.ModuleType(name)
    sys.modules[name].__path__ = [os.path.join(sys.argv[1], *name.split("."))]
from plugin_utils.speedups.libraries import handover

extension = "cryptography.hazmat.bindings._rust"
libraries = handover.Handover()
libraries.load([extension], handover.Inputs(lambda: True))
shared = libraries.module(extension)
os.environ["CRYPTOGRAPHY_OPENSSL_NO_LEGACY"] = "1"
from cryptography.hazmat.bindings import _rust as own

print(shared.openssl._legacy_provider_loaded, own.openssl._legacy_provider_loaded)
print(own.__file__ == own.__spec__.origin == shared.__file__)
"""


def test_a_variable_set_by_a_task_reaches_a_shared_extensions_native_code():
    plugins = ROOT / "collection/ansible_collections/turbod/core/plugins"
    out = subprocess.check_output([sys.executable, "-B", "-c", LATE_VARIABLE, plugins], text=True)
    assert out.split() == ["True", "False", "True"]
