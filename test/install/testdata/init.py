"""A container's PID 1 that reaps nothing but the commands that it starts itself.

It runs its arguments twice, each time until every other process has died, and prints what it saw.
"""

import glob
import json
import os
import pwd
import subprocess
import sys
import time


def others():
    """Return the names of the other processes: the live ones, and the zombies."""
    live, zombies = [], []
    for path in glob.glob("/proc/[0-9]*/stat"):
        try:
            with open(path) as file:
                head, _, tail = file.read().rpartition(") ")
        except OSError:
            continue
        pid, _, name = head.partition(" (")
        if pid != "1":
            (zombies if tail.startswith("Z") else live).append(name)
    return live, zombies


for _ in range(2):  # The second run finds the first one's daemon, as a zombie.
    subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
    deadline = time.monotonic() + 60
    while others()[0] and time.monotonic() < deadline:
        time.sleep(0.05)

live, zombies = others()
seen = {
    "pid": os.getpid(),
    "in_passwd": os.getuid() in [entry.pw_uid for entry in pwd.getpwall()],
    "root_is_writable": os.access("/", os.W_OK),
    "live": live,
    "zombies": zombies,
}
print(json.dumps(seen))
