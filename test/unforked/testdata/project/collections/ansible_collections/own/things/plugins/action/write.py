"""Writes a file on the controller, without the cost of a module. Its time stays the same."""

import os

from ansible.plugins.action import ActionBase
from ansible_collections.own.things.plugins.plugin_utils.trace import note


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        path = self._task.args["path"]
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "w") as file:
            file.write(self._task.args["text"])
        os.utime(path, (1, 1))
        return {"changed": True, "calls": note("action", str(path))}
