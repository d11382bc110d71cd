from ansible.plugins.vars import BaseVarsPlugin
from ansible_collections.own.things.plugins.plugin_utils.trace import note


class VarsModule(BaseVarsPlugin):
    def get_vars(self, loader, path, entities, cache=True):
        return {"vars_calls": note("vars")}
