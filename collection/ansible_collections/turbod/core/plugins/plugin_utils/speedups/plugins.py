"""Fills, in the controller, the caches that each forked task would otherwise fill again.

Every step does early what a task would do anyway, and runs only Ansible's own code: another
plugin's import-time warnings belong in the result of the task that uses it. A step that this
release cannot take is skipped, since a task then just does the work itself.
"""

from __future__ import annotations

import contextlib
import glob
import importlib
import os
from typing import Any

import ansible.template
from ansible.parsing.dataloader import DataLoader
from ansible.plugins import loader

from ..command import environment
from ..core import early_plugins
from ..core.early_plugins import OWN_PLUGINS
from .unit import Speedup

_IMPORTS = (
    "ansible.plugins.filter.core",
    "ansible.plugins.test.core",
    "encodings.cp437",  # for the names in a kept payload
)


def _templates() -> None:
    """The first filter or test that a process uses loads them all."""
    folders = [
        folder
        for kind in (loader.filter_loader, loader.test_loader)
        for folder in kind.print_paths().split(os.pathsep)
        if not folder.startswith(OWN_PLUGINS)
    ]
    text = "{{ one | default(2) | upper }}{{ one is match('1') }}"
    if any(glob.glob(os.path.join(glob.escape(folder), "*.py")) for folder in folders):
        text = "{{ one }} "
    trusted = getattr(ansible.template, "trust_as_template", str)
    ansible.template.Templar(loader=DataLoader(), variables={"one": "1"}).template(trusted(text))


class EarlyPlugins(Speedup):
    name = "plugins"
    needs = (early_plugins.LOADERS, early_plugins.RESULTS)

    def play_starts(self, play: Any) -> None:
        """A play's roles add plugin directories, which empties the loaders' caches."""
        for name in _IMPORTS:
            importlib.import_module(name)
        for step in (_templates, early_plugins.prepare_results):
            with contextlib.suppress(Exception), early_plugins.listing():
                step()

    def task_starts(self, task: Any) -> None:
        early_plugins.forget_outdated_listings()
        environment.preload()
