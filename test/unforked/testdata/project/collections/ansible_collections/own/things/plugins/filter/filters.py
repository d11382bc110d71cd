from ansible.utils.display import Display
from ansible_collections.own.things.plugins.plugin_utils.trace import note

note("import of the collection's filters")


def noisy(value):
    Display().warning(f"the filter got {value}")
    print("and prints")
    return value


def push(items, item):
    items.append(item)
    return len(items)


class FilterModule:
    def filters(self):
        return {"count": lambda value: note("filter", str(value)), "noisy": noisy, "push": push}
