"""Starts a base. Any Python must be able to parse this file, to say that it is too old."""

import os
import sys

OLDEST = (3, 8)
PACKAGE = "turbod_worker"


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
    from turbod_worker.zygote import start

    # From here on, nothing of ours can be imported or found.
    sys.dont_write_bytecode = dont_write
    sys.path.remove(here)
    for name in [name for name in sys.modules if name.partition(".")[0] == PACKAGE]:
        del sys.modules[name]
    for path in [path for path in sys.path_importer_cache if path.startswith(here)]:
        del sys.path_importer_cache[path]
    start(started_with)


boot()
