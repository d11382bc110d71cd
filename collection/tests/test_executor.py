import json
import shlex

import pytest
from plugin_utils.client.errors import Cold, Failure
from plugin_utils.command import classify, executor

STOCK, WARM = (0, b"stock", b""), (0, b"warm", b"")


class Transport:
    def __init__(self, trouble=None):
        self.trouble, self.steps = trouble, []

    def run_stock(self):
        self.steps.append("stock")
        return STOCK

    def run_warm(self, call, chosen):
        self.steps.append("warm")
        if self.trouble:
            raise self.trouble
        return WARM

    def log_cold(self, call, why):
        self.steps.append(why.code)


def execute(transport, settings=""):
    text = "/bin/sh -c " + shlex.quote(f"{settings}/py")
    work = classify.classify(text, b"#!/py\n_ANSIBALLZ_WRAPPER = True\n", True, "", {}.get)
    return executor.execute(work, transport)


def test_trouble_before_the_module_means_cold():
    transport = Transport(Cold("why", "a reason"))
    assert execute(transport) == STOCK
    assert transport.steps == ["warm", "why", "stock"]


def test_off_tries_nothing_and_logs_nothing():
    transport = Transport()
    assert execute(transport, "TURBO_MODE=off ") == STOCK
    assert transport.steps == ["stock"]


@pytest.mark.parametrize(
    "trouble, settings, message",
    [
        (Failure("the outcome is unknown"), "", "the outcome is unknown"),
        (Cold("why", "a reason"), "TURBO_STRICT=1 ", "would run cold: a reason"),
        (None, "TURBO_MODE=fast ", "TURBO_MODE is not valid"),
    ],
)
def test_a_failed_call_is_not_run_again(trouble, settings, message):
    transport = Transport(trouble)
    status, stdout, _ = execute(transport, settings)
    assert status == 1 and message in json.loads(stdout)["msg"]
    assert "stock" not in transport.steps
