"""A module that ends in each of the ways that modules do, and changes its process as it goes."""

import os
import sys

from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule(
    {"how": {"aliases": ["way"]}, "value": {"type": "raw"}, "password": {"no_log": True}}
)
how = module.params["how"]
found = {"umask": os.umask(0o077), "cwd": os.getcwd(), "leaked": os.environ.get("LEAKED")}
os.chdir("/")
os.environ["LEAKED"] = "yes"

if how == "warn":
    module.warn("a warning")
    module.deprecate("a deprecation", version="99.0", collection_name="acme.demo")
elif how == "raise":
    raise ValueError("on purpose")
elif how == "exit":
    print("not JSON")
    print("an error", file=sys.stderr)
    sys.exit(3)
if how != "return":
    module.exit_json(found=found, given=module.params)
