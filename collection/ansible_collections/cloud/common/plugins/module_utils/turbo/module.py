"""AnsibleTurboModule without a server of its own.

A turbod worker that sees this file imported keeps the module loaded between tasks. The worker also
puts this file in place of the one from another cloud.common, so it may import only what that one does.
"""

import functools
import json
import sys
from typing import Any, Callable, Optional

from ansible.module_utils.basic import AnsibleModule

from .exceptions import (
    EmbeddedModuleFailure,
    EmbeddedModuleSuccess,
    EmbeddedModuleUnexpectedFailure,
)

# The running task's module, which knows its warnings and the values to hide. A worker clears it.
current: Any = None


class AnsibleTurboModule(AnsibleModule):
    """An AnsibleModule whose author allows its globals to outlive the task."""

    collection_name: Optional[str] = None
    embedded_in_server = False  # true in a resident worker

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        global current
        self.collection_name = self.collection_name or _running_collection()
        super().__init__(*args, **kwargs)
        current = self
        if not self.embedded_in_server:
            _catch_at_top()


def conclude(error: BaseException) -> None:
    """Exit with the result that error stands for. Return if it is no EmbeddedModule exception."""
    if isinstance(error, EmbeddedModuleSuccess):
        result, status = error.kwargs, 0
    elif isinstance(error, (EmbeddedModuleFailure, EmbeddedModuleUnexpectedFailure)):
        result, status = {"msg": str(error), **getattr(error, "kwargs", {})}, 1
    else:
        return
    if current is not None:
        (current.fail_json if status else current.exit_json)(**result)
    print(json.dumps({**result, "failed": True} if status else result, default=str))
    sys.exit(status)


def _running_collection() -> Optional[str]:
    parts = getattr(sys.modules["__main__"], "_module_fqn", "").split(".")
    return ".".join(parts[1:3]) if parts[0] == "ansible_collections" else None


@functools.lru_cache(maxsize=None)
def _catch_at_top() -> None:
    """With no worker above the module, meet its exceptions where Python or core would report them."""

    def before(report: Callable[..., Any], position: int) -> Callable[..., Any]:
        def hook(*args: Any, **kwargs: Any) -> Any:
            conclude(args[position])
            return report(*args, **kwargs)

        return hook

    loader: Any = sys.modules.get("ansible.module_utils._internal._ansiballz._loader")
    if hasattr(loader, "_handle_exception"):  # from core 2.19
        loader._handle_exception = before(loader._handle_exception, 0)
    else:
        sys.excepthook = before(sys.excepthook, 1)
