"""Returns `warm` in a warm worker and `stock` in any other Python."""

import traceback

from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule(
    {"stock": {"type": "dict"}, "warm": {"type": "dict"}, "token": {"no_log": True}},
    supports_check_mode=True,
)
is_warm = any("turbod_worker" in frame.filename for frame in traceback.extract_stack())
result = module.params["warm" if is_warm else "stock"]
if not module._diff:
    result.pop("diff", None)
module.exit_json(**result)
