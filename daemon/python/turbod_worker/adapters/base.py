"""The interface between a resident worker and one collection's cached state."""

from __future__ import annotations

from ..payload import Payload


class Adapter:
    """Makes one collection safe to run resident.

    A worker makes one instance, at the first call whose payload the adapter recognises. An exception
    from before_call or after_call retires the worker once the call is over; the call itself goes on.
    """

    # Exit hooks that these packages register belong to one call, and run when it ends.
    call_hooks: tuple[str, ...] = ()

    @classmethod
    def recognises(cls, payload: Payload) -> bool:
        """Report whether payload has the code that this adapter was written for.

        Judge by the sources, and import nothing. A payload that no adapter recognises runs forked.
        """
        raise NotImplementedError

    @classmethod
    def preload(cls, payload: Payload) -> None:
        """Do work in the template that all its workers share. It has run the module's imports.

        No task is known yet. Open no connection and start no thread. An exception is only logged.
        """

    def before_call(self, payload: Payload) -> None:
        """Clear what the last call must not pass on. The task's environment and directory are in place."""

    def forget_logins(self) -> None:
        """Drop each login that a server could have changed unseen. It follows before_call."""

    def after_call(self) -> None:
        """Tidy up while the caller still waits. Leave no thread running."""

    def wants_worker(self) -> bool:
        """Report, after a call, whether it ran the code that this adapter is for."""
        return True

    def close(self) -> None:
        """Log out. The worker is killed if this takes longer than half a second."""
