"""Stands in for the stopwatch, which keeps every result. It writes the main process's size to growth.json."""

import json
import os

from ansible.plugins.callback import CallbackBase


def anonymous_bytes():
    with open("/proc/self/statm") as file:
        _, resident, shared = map(int, file.read().split()[:3])
    return (resident - shared) * os.sysconf("SC_PAGE_SIZE")


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "stopwatch"

    def v2_playbook_on_start(self, playbook):
        self.sizes = []

    def v2_runner_on_start(self, host, task):
        self.sizes.append(anonymous_bytes())

    def v2_playbook_on_stats(self, stats):
        for name, content in ("growth.json", self.sizes), ("results.json", []):
            with open(name, "w") as file:
                json.dump(content, file)
