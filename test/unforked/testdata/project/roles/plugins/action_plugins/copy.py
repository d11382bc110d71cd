from ansible.plugins.action import ActionBase
from ansible_collections.own.things.plugins.plugin_utils.trace import note


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return {"msg": f"not core's, call {note('copy')}"}
