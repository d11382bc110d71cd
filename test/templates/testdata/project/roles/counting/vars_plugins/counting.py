import itertools

from ansible.plugins.vars import BaseVarsPlugin

calls = itertools.count()


class VarsModule(BaseVarsPlugin):
    def get_vars(self, loader, path, entities, cache=True):
        return {"vars_call": next(calls)}
