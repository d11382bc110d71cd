"""Writes each event to events.jsonl, and to processes.jsonl where each task's executor ended.

Its wrapper of the executor has no file, like generated code. A plugin's own would make every task fork.
"""

import json
import os
import random
import re
import sys
import threading

from ansible.executor.task_executor import TaskExecutor
from ansible.plugins.callback import CallbackBase

MAIN, SESSION = os.getpid(), os.getsid(0)
os.environ.update(MAIN_PROCESS=str(MAIN), MAIN_SESSION=str(SESSION))
CLOCKS = ("start", "end", "delta", "stop")
FIELDS = "action args delegate_to connection become no_log ignore_errors run_once check_mode"
RESULTS = """runner_on_ok runner_on_failed runner_on_skipped runner_on_unreachable runner_retry on_file_diff
    runner_item_on_ok runner_item_on_failed runner_item_on_skipped runner_on_async_ok runner_on_async_failed"""


def append(name, line):
    with open(name, "ab", buffering=0) as file:
        file.write(json.dumps(line).encode() + b"\n")


def plain(value):
    """Keeps what JSON would lose: the order of keys, and each container's type."""
    if isinstance(value, dict):
        return {
            f"{at} {key}": plain(value[key]) for at, key in enumerate(value) if key not in CLOCKS
        }
    if isinstance(value, (list, tuple)):
        return [type(value).__name__, *map(plain, value)]
    if isinstance(value, (str, int, float, type(None))):
        return value
    return re.sub(r"\b0x[0-9a-f]+", "0x", repr(value))


def run(executor, real=TaskExecutor.run):
    append("executors.log", os.getpid())
    result = real(executor)
    task = executor._task
    append(
        "processes.jsonl",
        {
            "task": f"{task.get_path()} ({task.name or task.action}) on {executor._host.name}",
            "tags": list(task.tags),
            "forked": os.getpid() != MAIN,
        },
    )
    return result


run.__code__ = run.__code__.replace(co_filename="<watch>")
TaskExecutor.run = run


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "watch"

    def __init__(self):
        super().__init__()
        self.play, self.in_step = "", False
        for name in RESULTS.split():
            setattr(self, f"v2_{name}", lambda result, n=name, **more: self.result(n, result, more))

    def add(self, host, *event):
        assert os.getpid() == MAIN
        append("events.jsonl", {"play": self.play, "host": str(host), "event": plain(event)})

    def result(self, event, outcome, more):
        prefix = "" if hasattr(type(outcome), "result") else "_"
        task, host, result = (getattr(outcome, prefix + key) for key in ("task", "host", "result"))
        is_last = event.startswith("runner_on") and "async" not in event
        assert not is_last or threading.current_thread() is threading.main_thread()
        if "varies" not in task.tags:
            fields = {name: getattr(task, name) for name in FIELDS.split()}
            self.add(host, event, task.get_path(), task.get_name(), more, dict(result), fields)
        elif is_last:
            self.add(host, event, task.get_path())
        if "spoiled" in task.tags:
            result["msg"].append("by the callback")
        if "seeded" in task.tags:
            self.add(host, "the callback's next number", random.random())
        if is_last and "announced" in task.tags:
            open(f"{task.name}.{host}.ended", "w").close()

    def v2_playbook_on_play_start(self, play):
        self.play, self.in_step = play.get_name(), play.strategy == "linear"
        self.add("", "play_start", self.process_state())
        if "seeded" in play.tags:
            random.seed(1)

    def v2_playbook_on_task_start(self, task, is_conditional):
        if self.in_step:
            self.add("", "task_start", task.get_path(), task.get_name(), task.args)

    def v2_playbook_on_handler_task_start(self, task):
        self.v2_playbook_on_task_start(task, False)

    def v2_runner_on_start(self, host, task):
        self.add(host, "runner_on_start", task.get_path(), task.args, task.delegate_to)

    def v2_playbook_on_notify(self, handler, host):
        self.add(host, "notify", handler.get_name())

    def v2_playbook_on_include(self, included):
        for host in included._hosts:
            self.add(host, "include", included._filename, included._vars)

    def v2_playbook_on_stats(self, stats):
        self.play = "the end"
        self.add("", "stats", stats.custom, self.process_state())
        for host in stats.processed:
            self.add(host, "stats", stats.summarize(host))

    def process_state(self):
        """What a worker changes in its own process."""
        with open("/proc/self/status") as status:
            umask = [line for line in status if line.startswith("Umask")]
        streams = [sys.stdin.closed, sys.stdout.fileno(), sys.stderr.fileno()]
        return [os.getcwd(), umask, streams, os.getenv("FOR_ONE_TASK"), os.getsid(0) == SESSION]
