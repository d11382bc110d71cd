from ansible_collections.own.things.plugins.plugin_utils.trace import note

note("import of the collection's tests")


class TestModule:
    def tests(self):
        return {"first": lambda value: note("test", str(value)) == 1}
