"""A callback that writes each task's outcome, as a line of JSON, to PLAYBOOK.results."""

import dataclasses
import hashlib
import json
import os
import stat
from collections.abc import Mapping

from ansible import constants
from ansible.plugins.callback import CallbackBase

# By default each waiting playbook wakes a thousand times a second. No variable sets this.
constants.DEFAULT_INTERNAL_POLL_INTERVAL = 0.01


def plain(value):
    """From 2.19, errors and warnings reach a callback as dataclasses."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return dict(value) if isinstance(value, Mapping) else str(value)


def describe(path):
    info = os.lstat(path)
    entry = {"mode": stat.filemode(info.st_mode), "owner": f"{info.st_uid}:{info.st_gid}"}
    if stat.S_ISLNK(info.st_mode):
        entry["target"] = os.readlink(path)
    elif stat.S_ISREG(info.st_mode):
        with open(path, "rb") as file:
            data = file.read()
        readable = len(data) < 65536 and b"\0" not in data
        entry["links"] = info.st_nlink
        entry["content"] = (
            data.decode(errors="backslashreplace") if readable else hashlib.sha256(data).hexdigest()
        )
    return entry


def snapshot(root):
    found = {}
    for folder, folders, files in os.walk(root):
        for name in folders + files:
            path = os.path.join(folder, name)
            try:
                found[os.path.relpath(path, root)] = describe(path)
            except OSError as error:
                found[os.path.relpath(path, root)] = {"error": error.strerror}
    return found


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "record"

    def v2_playbook_on_start(self, playbook):
        # Not from a variable: two runs with different environments would not share workers.
        path = os.path.abspath(playbook._file_name)
        self.results = path + ".results"
        self.data = os.path.join(os.path.dirname(path), "data")
        self.disk = snapshot(self.data)

    def record(self, status, outcome):
        prefix = "" if hasattr(type(outcome), "result") else "_"
        task, host, result = (getattr(outcome, prefix + key) for key in ("task", "host", "result"))
        before, after = self.disk, snapshot(self.data)
        self.disk = after
        line = {
            "name": task.name or task.action,
            "action": getattr(task, "resolved_action", None) or task.action,
            "host": host.name,
            "status": status,
            "result": result,
            "disk": {p: after.get(p) for p in {*before, *after} if before.get(p) != after.get(p)},
            "volatile": task.get_vars().get("volatile"),
        }
        with open(self.results, "a") as file:
            print(json.dumps(line, default=plain), file=file)

    def v2_runner_on_ok(self, result):
        self.record("changed" if result.is_changed() else "ok", result)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self.record("failed", result)

    def v2_runner_on_skipped(self, result):
        self.record("skipped", result)

    def v2_runner_on_unreachable(self, result):
        self.record("unreachable", result)
