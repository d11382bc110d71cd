"""Changes the variables that it is given, in place."""

from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):
    def run(self, terms, variables, **kwargs):
        variables["meddled"] = variables.get("meddled", 0) + 1
        for facts in variables, variables["ansible_facts"]:
            for name in facts.keys() & {"tree", "both"}:
                facts[name]["leaves"].append("meddled")
        variables.get("group_names", []).append("meddled")
        return [variables["meddled"]]
