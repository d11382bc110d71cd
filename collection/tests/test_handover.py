import os
from types import SimpleNamespace

import pytest
from plugin_utils.speedups.libraries import handover


@pytest.mark.parametrize(
    "flags, names, stuck",
    [
        (os.ST_NOEXEC, ["lxml", "lxml.etree"], "lxml.etree"),
        (os.ST_NOEXEC, ["yaml", "yaml._yaml"], ""),
        (os.ST_NOSUID, ["lxml", "lxml.etree"], ""),
    ],
)
def test_an_extension_that_reads_variables_needs_a_place_for_its_copy(
    monkeypatch, flags, names, stuck
):
    monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_flag=flags))
    assert handover.needs_impossible_copy(names) == stuck
