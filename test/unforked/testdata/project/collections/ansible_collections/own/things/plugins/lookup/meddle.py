"""Changes the variables that it is given, and its process."""

import os

from ansible.plugins.lookup import LookupBase
from ansible_collections.own.things.plugins.plugin_utils.trace import note

note("import of the collection's lookup")


class LookupModule(LookupBase):
    def run(self, terms, variables, **kwargs):
        os.environ["FOR_ONE_TASK"] = "lookup"
        os.umask(0o077)
        variables["letters"].append("meddled")
        variables["groups"]["all"].append("meddled")
        for facts in variables, variables["ansible_facts"]:
            if "tree" in facts:
                facts["tree"]["leaves"].append("meddled")
        return [note("lookup", str(terms))]
