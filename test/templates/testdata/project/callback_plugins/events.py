"""Writes every event that names a host or a task to events.json, in order, by host."""

import json
import re

from ansible.plugins.callback import CallbackBase


def shown(value):
    """From core 2.19, errors and warnings are objects, whose repr has their text and its source."""
    return re.sub(r"\b0x[0-9a-f]+", "0x", repr(value))


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "events"

    def __init__(self):
        super().__init__()
        self.events = {}
        results = "runner_on_ok runner_on_failed runner_on_skipped runner_on_unreachable runner_retry on_file_diff"
        for name in [
            *results.split(),
            "runner_item_on_ok",
            "runner_item_on_failed",
            "runner_item_on_skipped",
        ]:
            setattr(
                self,
                f"v2_{name}",
                lambda result, name=name, **more: self.result(name, result, more),
            )

    def add(self, host, *event):
        self.events.setdefault(str(host), []).append(event)

    def result(self, event, outcome, more):
        prefix = "" if hasattr(type(outcome), "result") else "_"
        task, host, result = (getattr(outcome, prefix + key) for key in ("task", "host", "result"))
        kept = {key: value for key, value in result.items() if key not in ("start", "end", "delta")}
        self.add(host, event, task.get_name(), more, kept)

    def v2_runner_on_start(self, host, task):
        self.add(host, "runner_on_start", task.get_path())

    def v2_playbook_on_notify(self, handler, host):
        self.add(host, "notify", handler.get_name())

    def v2_playbook_on_include(self, included):
        for host in included._hosts:
            self.add(host, "include", included._filename, included._vars)

    def v2_playbook_on_stats(self, stats):
        for host in stats.processed:
            self.add(host, "stats", stats.summarize(host))
        with open("events.json", "w") as file:
            json.dump(self.events, file, default=shown, skipkeys=True)
