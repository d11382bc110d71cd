from ansible.plugins.lookup import LookupBase
from ansible_collections.own.things.plugins.plugin_utils.trace import note


class LookupModule(LookupBase):
    def run(self, terms, variables, **kwargs):
        return [f"not core's, call {note('env')}"]
