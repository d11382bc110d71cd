from ansible_collections.own.things.plugins.plugin_utils.trace import note

note("import of the role's filters")


class FilterModule:
    def filters(self):
        return {
            "count_calls": lambda value: note("role's filter", str(value)),
            "basename": lambda value: f"not core's, call {note('basename')}",
            "trim": lambda value: f"not Jinja's, call {note('trim')}",
        }
