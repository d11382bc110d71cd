"""An action that runs a module with no arguments, past any action plugin of the module's own."""

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        name = self._task.args["module"]
        return self._execute_module(module_name=name, module_args={}, task_vars=task_vars)
