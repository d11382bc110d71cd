from ansible.plugins.shell import sh
from ansible_collections.own.things.plugins.plugin_utils.trace import note

DOCUMENTATION = sh.DOCUMENTATION.replace("name: sh", "name: posix")


class ShellModule(sh.ShellModule):
    def __init__(self):
        super().__init__()
        note("shell")
