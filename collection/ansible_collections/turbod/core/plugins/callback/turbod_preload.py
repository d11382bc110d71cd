"""The callback plugin that loads in the controller what every forked task would load again."""

from __future__ import annotations

DOCUMENTATION = """
name: turbod_preload
type: aggregate
short_description: Load each task's plugins before Ansible forks
description:
  - Prints nothing. The turbod.core.local connection turns it on.
author: The turbod project
"""

from typing import Any

from ansible.plugins.callback import CallbackBase
from ansible_collections.turbod.core.plugins.plugin_utils import warmup


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "turbod.core.turbod_preload"
    CALLBACK_NEEDS_ENABLED = False

    def v2_playbook_on_play_start(self, play: Any) -> None:
        warmup.for_play()

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        warmup.for_task(task)
