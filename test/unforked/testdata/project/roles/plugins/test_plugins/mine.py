from ansible_collections.own.things.plugins.plugin_utils.trace import note

note("import of the role's tests")


class TestModule:
    def tests(self):
        return {"abs": lambda value: note("role's test", str(value)) == 1}
