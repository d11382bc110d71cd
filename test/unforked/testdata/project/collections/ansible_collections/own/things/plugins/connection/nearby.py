from ansible.plugins.connection import local
from ansible_collections.own.things.plugins.plugin_utils.trace import note

DOCUMENTATION = local.DOCUMENTATION.replace("name: local", "name: nearby")


class Connection(local.Connection):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        note("connection")
