"""A callback that times a playbook's results, and writes them to results.json when it ends.

Until then it only reads the clock and keeps a reference, so that it adds nothing to a task.
"""

import json
import time

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "stopwatch"

    def v2_playbook_on_start(self, playbook):
        self.started = None
        self.outcomes = []

    def v2_playbook_on_task_start(self, task, is_conditional):
        if self.started is None:
            self.started = time.monotonic()

    def v2_runner_on_ok(self, result):
        self.outcomes.append((time.monotonic() - self.started, result))

    def v2_playbook_on_stats(self, stats):
        with open("results.json", "w") as file:
            json.dump([self.describe(*outcome) for outcome in self.outcomes], file)

    def describe(self, at, outcome):
        result = outcome.result if hasattr(type(outcome), "result") else outcome._result
        # The invocation repeats the arguments, and so proves nothing about the answer.
        answer = {key: value for key, value in result.items() if key != "invocation"}
        return {"at": at, "changed": outcome.is_changed(), "text": json.dumps(answer, default=str)}
