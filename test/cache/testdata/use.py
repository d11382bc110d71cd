"""A lookup that imports the libraries that it is given, and returns who imported each."""

import importlib
import os
import sys

from ansible.plugins.lookup import LookupBase
from ansible_collections.test.a.plugins.plugin_utils import noisy


class LookupModule(LookupBase):
    def run(self, terms, variables=None, **environment):
        os.environ.update(environment)
        found = {
            "seen": [name for name in terms if name in sys.modules],
            "pid": noisy.PID == os.getpid(),
        }
        for name in terms:
            library = importlib.import_module(name)
            found[name] = {"born": str(library.BORN), "value": getattr(library, "VALUE", None)}
        return [found]
