from ansible.plugins.become import BecomeBase
from ansible_collections.own.things.plugins.plugin_utils.trace import note

DOCUMENTATION = """
name: oneself
options:
  become_user: {default: another}
  become_pass: {}
  become_exe: {}
  become_flags: {}
"""


class BecomeModule(BecomeBase):
    name = "oneself"

    def __init__(self):
        super().__init__()
        self.number = note("become")

    def build_become_command(self, cmd, shell):
        super().build_become_command(cmd, shell)
        return f"export BECAME={self.number}; {self._build_success_command(cmd, shell)}"
