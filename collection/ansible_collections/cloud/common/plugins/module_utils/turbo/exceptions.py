"""The exceptions with which a turbo-mode module may end."""

from typing import Any


class _Message(Exception):
    def __init__(self, msg: Any) -> None:
        super().__init__(msg)

    def get_message(self) -> Any:
        return self.args[0]

    def __repr__(self) -> str:
        return repr(self.args[0])


class EmbeddedModuleFailure(_Message):
    """Uncaught, it ends the module as fail_json(msg, **kwargs) would."""

    def __init__(self, msg: Any, **kwargs: Any) -> None:
        super().__init__(msg)
        self.kwargs = kwargs


class EmbeddedModuleUnexpectedFailure(_Message):
    """Uncaught, it ends the module as fail_json(msg) would."""


class EmbeddedModuleSuccess(Exception):
    """Uncaught, it ends the module as exit_json(**kwargs) would."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__()
        self.kwargs = kwargs
