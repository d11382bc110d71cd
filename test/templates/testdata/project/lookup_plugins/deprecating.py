from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):
    def run(self, terms, variables, **kwargs):
        self._display.deprecated("This lookup is old.", version="9.0")
        return []
