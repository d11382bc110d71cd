"""Writes a file on the controller, without the cost of a module."""

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        with open(self._task.args["path"], "w") as file:
            file.write(self._task.args["text"])
        return {"changed": True}
