"""In a play called "counted", each call of a slow function, in any process, adds a line to work.log."""

import sys

from ansible.plugins.callback import CallbackBase


def is_marked(value):
    return isinstance(value, (str, dict)) and "marked" in value


# For each function, which of its calls count.
SLOW = {
    "compile": lambda names: is_marked(names.get("source")),
    "compile_expression": lambda names: is_marked(names["source"]),
    "_iter_modules_impl": lambda names: "filter" in str(names["paths"]),
    "module_response_deepcopy": lambda names: is_marked(names["v"]),
    "strip_internal_keys": lambda names: is_marked(names["dirty"]),
    "all": lambda names: "kwargs" in names and names["self"].type == "connection",
    "tag": lambda names: is_marked(names["value"]),
    "_lazy_values": lambda names: is_marked(names["values"]),
    "getouterframes": lambda names: True,
}


def note(frame, event, _):
    name = frame.f_code.co_name
    if (
        event == "call"
        and name in SLOW
        and "/plugin_utils/" not in frame.f_code.co_filename
        and SLOW[name](frame.f_locals)
    ):
        with open("work.log", "a") as log:
            print(name, file=log)


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "work"

    def v2_playbook_on_play_start(self, play):
        if play.name == "counted":
            sys.setprofile(note)

    def v2_playbook_on_stats(self, stats):
        sys.setprofile(None)
