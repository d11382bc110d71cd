"""A callback that divides a playbook's time, and writes the parts to phases.json when it ends."""

import json
import time

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "phases"

    def v2_playbook_on_start(self, playbook):
        self.starts = []

    def v2_playbook_on_task_start(self, task, is_conditional):
        self.starts.append((time.time(), task.action))

    def v2_playbook_on_handler_task_start(self, task):
        self.starts.append((time.time(), task.action))

    def v2_playbook_on_stats(self, stats):
        end = time.time()
        phases = {"begin": self.starts[0][0], "first": 0, "repeated": 0, "end": end}
        phases["cpu"] = time.process_time()
        seen = set()
        for (start, action), (stop, _) in zip(self.starts, [*self.starts[1:], (end, "")]):
            phases["repeated" if action in seen else "first"] += stop - start
            seen.add(action)
        with open("phases.json", "w") as file:
            json.dump(phases, file)
