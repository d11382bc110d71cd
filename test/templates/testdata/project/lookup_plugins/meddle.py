"""Changes the variables that it is given, in place."""

from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):
    def run(self, terms, variables, **kwargs):
        variables["meddled"] = variables.get("meddled", 0) + 1
        for facts in variables, variables["ansible_facts"]:
            if "tree" in facts:
                facts["tree"]["leaves"].append("meddled")
        return [variables["meddled"]]
