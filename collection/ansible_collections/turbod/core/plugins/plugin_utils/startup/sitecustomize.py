"""What must be in place before Ansible loads the hook. `turbod run` puts this directory on PYTHONPATH.

Inventory plugins run first, and may import the stand-in for cloud.common. Ansible looks for
collections on sys.path last of all. Other programs, ansible-galaxy above all, must not find it there.
Any Python that the command starts runs this, so it suits old ones too.
"""

import importlib
import os
import sys
import types

_HERE = os.path.dirname(os.path.abspath(__file__))
_PROGRAMS = ("ansible", "ansible-playbook", "ansible-inventory", "ansible-console")
_SUBCOMMANDS = (["adhoc"], ["playbook"], ["inventory"], ["console"])  # of python -m ansible
_ARGV = getattr(sys, "argv", [""])

sys.path[:] = [path for path in sys.path if path != _HERE]
if os.path.basename(_ARGV[0]) in _PROGRAMS or (_ARGV[0] == "-m" and _ARGV[1:2] in _SUBCOMMANDS):
    sys.path.append(_HERE.rpartition("/ansible_collections/")[0])
    # An installed turbod.core of another release may be loaded first, and must get our code.
    sys.modules["turbod_controller"] = types.ModuleType("turbod_controller")
    sys.modules["turbod_controller"].__path__ = [os.path.dirname(_HERE)]
    if sys.version_info >= (3, 8):  # noqa: UP036
        importlib.import_module("turbod_controller.quick_start").install()

# The user's own takes our place. If there is none, Python expects the error.
del sys.modules[__name__]
__import__(__name__)
