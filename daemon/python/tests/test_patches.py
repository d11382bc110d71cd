import types

import pytest
from turbod_worker.adapters.patches import Patches


def library():
    runs = []

    def send(word):
        runs.append(word)
        if word == "refused":
            raise PermissionError(word)
        return word.upper()

    return types.SimpleNamespace(send=send, other=lambda: "library", runs=runs)


@pytest.mark.parametrize(
    "replacement",
    [
        lambda original, word: word.renamed,
        lambda original, word: original().renamed,
        lambda original, word, new_argument: original(),
    ],
    ids=["before the original", "after it", "another signature"],
)
def test_faulty_patch_runs_the_original_once_and_stops_its_whole_group(reported, replacement):
    owner, patches = library(), Patches("words")
    patches.wrap(owner, "send", replacement)
    patches.wrap(owner, "other", lambda original: "patch")
    assert owner.other() == "patch"
    assert [owner.send("secret"), owner.send("next")] == ["SECRET", "NEXT"]
    assert owner.runs == ["secret", "next"]
    assert owner.other() == "library"
    (event,) = reported()["degraded"]
    assert event["code"] == "adapter_patch"
    assert "secret" not in event["reason"]


def test_error_of_the_library_is_no_fault_of_the_patch(reported):
    owner, patches = library(), Patches("words")
    patches.wrap(owner, "send", lambda original, word: original())
    with pytest.raises(PermissionError):
        owner.send("refused")
    assert not patches.broken
    assert reported() == {}


def test_fault_while_handling_an_error_of_the_library_raises_that_error(reported):
    def replacement(original, word):
        try:
            return original()
        except PermissionError as error:
            return error.renamed

    owner = library()
    Patches("words").wrap(owner, "send", replacement)
    with pytest.raises(PermissionError):
        owner.send("refused")
    assert owner.runs == ["refused"]
