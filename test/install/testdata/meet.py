#!/usr/bin/python
"""Announce this call in a file, wait until enough files match a pattern, and report what it sees."""

import glob
import os
import sys
import time

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.credentials import TOKEN

module = AnsibleModule(
    {
        "announce": {"required": True},
        "await": {"required": True},
        "count": {"type": "int", "default": 1},
        "account": {},
    }
)
with open(module.params["announce"], "a") as file:
    print(os.getpid(), file=file)
deadline = time.monotonic() + 300
while len(glob.glob(module.params["await"])) < module.params["count"]:
    if time.monotonic() > deadline:
        module.fail_json(msg="waited in vain")
    time.sleep(0.05)
module.exit_json(
    account=module.params["account"],
    imported_with=TOKEN,
    environ=dict(os.environ),
    python=sys.executable,
)
