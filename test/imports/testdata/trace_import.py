"""Imports modules as a zygote would, between two marks for strace, and prints what was recorded.

Usage: trace_import.py WORKER_DIR MODULE...    A name that ends in a dot means all that is below it.
"""

import json
import os
import sys

started_with = list(sys.modules)
sys.path.insert(0, sys.argv[1])
from turbod_worker.call.importer import IMPORTER  # noqa: E402
from turbod_worker.shared.recorder import SYSTEM, Recorder, harmless  # noqa: E402
from turbod_worker.warm import inputs, startup  # noqa: E402

IMPORTER.home = sys.argv[1] + "/"
startup.record(started_with)


def below(package):
    import importlib.util

    top, *rest = package.split(".")
    root = os.path.join(os.path.dirname(importlib.util.find_spec(top).origin), *rest)
    for folder, _, files in sorted(os.walk(root)):
        for file in sorted(files):
            if file.endswith(".py") and not file.startswith("__"):
                yield package + (folder[len(root) :] + "/" + file[:-3]).replace("/", ".")


names = [
    name for word in sys.argv[2:] for name in (below(word[:-1]) if word.endswith(".") else [word])
]
excuses, excused = set(), harmless.excused


def noting(kind, frame):
    found = excused(kind, frame)
    while found and frame is not None and frame.f_code.co_name != "<module>":
        excuses.add(frame.f_code.co_name)
        frame = frame.f_back
    if found and frame is not None:
        excuses.add(frame.f_globals["__name__"])
    return found


harmless.excused = noting
access, imported = os.access, []
with Recorder(ignore=(IMPORTER.home,)) as record:
    access("/begin of imports", os.F_OK)
    for name in names:
        try:
            __import__(name)
            imported.append(name)
        except ImportError:
            pass  # some of core's need a debugger or a package manager
    access("/end of imports", os.F_OK)
inputs.add(record.reads)

paths = {}
for entry in os.fsdecode(inputs.take()).split("\0")[:-1]:
    paths[entry[2:]] = paths.get(entry[2:], "") + entry[0]
kinds = [".".join(subject[0]) if kind == SYSTEM else kind for kind, subject in record.reads]
json.dump(
    {
        "imported": imported,
        "paths": paths,
        "noted": sorted({*kinds, *excuses}),
        "objection": record.objection,
    },
    sys.stdout,
)
