from types import SimpleNamespace

import pytest
from ansible.errors import AnsibleError
from ansible.plugins.become.sudo import BecomeModule
from plugin_utils.remote.escalation import Escalation


@pytest.fixture
def output():
    sudo = BecomeModule()
    sudo.prompt, sudo.success = "[sudo] password:", "BECOME-SUCCESS-x"
    sudo.get_option = lambda name, **_: "secret"
    sudo.expect_prompt = lambda: True
    return Escalation(SimpleNamespace(become=sudo, get_option=lambda _: 1, _play_context=None))


@pytest.mark.parametrize("size", [1, 5, 100])
def test_the_prompt_and_the_mark_are_taken_out_however_they_are_cut(output, size):
    typed = []
    for text in (b"[sudo] password:", b"hello\nBECOME-SUCCESS-x\n"):
        typed += [output.take(0, text[at : at + size]) for at in range(0, len(text), size)]
    output.take(0, b"[sudo] password: is the module's own\n")
    assert list(filter(None, typed)) == [b"secret\n"]
    assert (
        output.text(0).replace(b"\n\n", b"\n") == b"hello\n[sudo] password: is the module's own\n"
    )


def test_a_password_is_typed_only_once(output):
    assert output.take(1, b"[sudo] password:") == b"secret\n"
    with pytest.raises(AnsibleError, match="Incorrect sudo password"):
        output.take(1, b"[sudo] password:")


def test_silence_ends_at_the_connections_timeout(output):
    output.tick()
    output.tick()
    with pytest.raises(AnsibleError, match=r"Timeout \(3s\)"):
        output.tick()
