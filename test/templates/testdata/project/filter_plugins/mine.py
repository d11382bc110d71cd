import os

from ansible.utils.display import Display


def next_number(name):
    """Has state on disk, so a result that was folded into kept code would show."""
    with open(f"{name}.count", "a") as file:
        file.write(".")
    return os.path.getsize(f"{name}.count")


def noisy(value):
    Display().warning(f"noisy filter got {value}")
    return value


def push(items, item):
    items.append(item)
    return len(items)


class FilterModule:
    def filters(self):
        return {
            "next_number": next_number,
            "noisy": noisy,
            "push": push,
            "shout": lambda text: f"{text}!",
        }
