"""Returns the facts that it is given, as a module would."""

import json

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return {"ansible_facts": json.loads(json.dumps(self._task.args))}
