"""A user's callback, which notes what it is given."""

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "own"
    CALLBACK_NEEDS_ENABLED = True

    def v2_runner_on_ok(self, result):
        parts = [result._result, *result._result.get("results", ())]
        with open("callback.log", "a") as log:
            print(result._task.name, any("diff" in part for part in parts), file=log)
