"""A module that does what its arguments say, in the order below."""

import json
import os
import signal
import subprocess

from ansible.module_utils import basic

args = json.loads(basic._ANSIBLE_ARGS)["ANSIBLE_MODULE_ARGS"] or {}


def note(path, value):
    with open(path, "a") as file:
        print(value, file=file)


if "mark" in args:
    note(args["mark"], args.get("id", "ran"))
if "service" in args:
    null = subprocess.DEVNULL
    service = subprocess.Popen(["sleep", "600"], stdin=null, stdout=null, stderr=null)
    note(args["service"], service.pid)
if "close" in args:
    os.closerange(3, 1024)
if "hold" in args:
    os.mkfifo(args["hold"] + ".fifo")
    note(args["hold"] + ".pid", os.getpid())
    open(args["hold"] + ".fifo").close()
print(json.dumps({"args": args, "env": dict(os.environ)}), flush=True)
if "crash" in args:
    os.kill(os.getpid(), signal.SIGKILL)
raise SystemExit(int(args.get("status", 0)))
