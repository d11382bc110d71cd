#!/usr/bin/python
"""A module that returns the digest of each file in its payload, and what its helpers say."""

import hashlib
import sys
import zipfile

from ansible.module_utils.basic import AnsibleModule

value = None
# IMPORTS


def main():
    module = AnsibleModule(argument_spec={})
    with zipfile.ZipFile(next(path for path in sys.path if path.endswith(".zip"))) as payload:
        # The wrapper adds sitecustomize.py, with a temporary path in it.
        names = [name for name in payload.namelist() if name != "sitecustomize.py"]
        files = [f"{name} {hashlib.sha256(payload.read(name)).hexdigest()}" for name in names]
    module.exit_json(value=value, files=sorted(files))


if __name__ == "__main__":
    main()
