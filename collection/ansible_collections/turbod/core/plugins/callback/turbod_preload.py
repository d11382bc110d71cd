"""A name that configurations may enable. The hook does its work."""

from __future__ import annotations

DOCUMENTATION = """
name: turbod_preload
type: aggregate
short_description: Has no effect of its own
description:
  - The turbod.core.hook plugin loads each task's plugins before Ansible forks, with or without this callback.
author: The turbod project
"""

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "turbod.core.turbod_preload"
    CALLBACK_NEEDS_ENABLED = True
