"""Starts a base. Any Python must be able to parse this file, to say that it is too old."""

import os
import sys

OLDEST = (3, 8)


def boot():
    # type: () -> None
    if sys.version_info[:2] < OLDEST:
        sys.exit("Python %d.%d is older than %d.%d" % (sys.version_info[:2] + OLDEST))  # noqa: UP031

    started_with = list(sys.modules)

    # Ansible's wrapper drops the same entries.
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry not in ("", ".", here)]

    sys.path.insert(0, here)
    dont_write, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    from turbod_worker import own_code
    from turbod_worker.warm.zygote import start

    sys.dont_write_bytecode = dont_write
    sys.path.remove(here)
    own_code.hide()
    start(started_with)


boot()
