#!/usr/bin/python
"""Dumps all that a process can learn about itself, as one flat map."""

import ctypes
import json
import os
import platform
import signal
import stat
import sys
import termios

from ansible.module_utils.basic import AnsibleModule

libc = ctypes.CDLL(None)
KEYCTL, IOPRIO_GET, GET_MEMPOLICY = {"x86_64": (250, 252, 239), "aarch64": (219, 31, 236)}[
    platform.machine()
]
# prctl's questions: those that return their answer, and those that store it.
RETURNING = (3, 7, 13, 21, 27, 30, 34, 39, 42, 52, 56, 58, 66, 68)
STORING = (2, 5, 9, 11, 19, 25, 37, 46)
found = {}


def note(key, ask, *arguments):
    try:
        found[key] = ask(*arguments)
    except (OSError, termios.error) as error:
        found[key] = f"error {error.args[0]}"


def read(path):
    if os.path.islink(path):
        return os.readlink(path)
    with open(path, "rb", 0) as file:
        return file.read(1 << 16).decode(errors="replace")


def walk(top, prefix=""):
    for name in os.listdir(top + prefix):
        path = top + prefix + name
        if os.path.islink(path) or not os.path.isdir(path):
            note(prefix + name, read, path)
        elif name in ("fd", "fdinfo", "map_files", "net", "task"):
            note(prefix + name, lambda path=path: len(os.listdir(path)))
        else:
            walk(top, prefix + name + "/")


def stored(function, *arguments, after=()):
    answer = ctypes.c_long(0)
    return function(*arguments, ctypes.byref(answer), *after), answer.value


def terminal():
    with open("/dev/tty", "rb", 0) as tty:
        found["foreground"] = os.tcgetpgrp(tty.fileno()) == os.getpgrp()
        return os.get_terminal_size(tty.fileno()), repr(termios.tcgetattr(tty))


def main():
    module = AnsibleModule({"home": {"type": "path"}})
    walk("/proc/self/")
    for line in found.pop("status").splitlines():
        found["status " + line.partition(":")[0]] = line.partition(":")[2]
    for number, field in enumerate(found.pop("stat").rpartition(")")[2].split(), 3):
        found[f"stat {number}"] = field
    found["stat 7"] = found["stat 7"] != "0"  # any two terminals have other numbers
    zero = ctypes.c_long(0)
    for option in RETURNING:
        found[f"prctl {option}"] = libc.prctl(option, zero, zero, zero, zero)
    for option in STORING:
        found[f"prctl {option}"] = stored(libc.prctl, option, after=(zero,) * 3)
    found["keyring"] = libc.syscall(KEYCTL, 0, ctypes.c_long(-3), 0)
    found["ioprio"] = libc.syscall(IOPRIO_GET, 1, 0)
    found["memory policy"] = stored(libc.syscall, GET_MEMPOLICY, after=(zero,) * 4)
    found["timers"] = [signal.getitimer(which) for which in range(3)]
    found["flags"], found["executable"] = repr(sys.flags), sys.executable
    note("terminal", terminal)
    for fd in range(3):
        kind = stat.S_IFMT(os.fstat(fd).st_mode)
        found[f"stream {fd}"] = kind, os.isatty(fd), os.get_blocking(fd)
    for name, value in os.environ.items():
        found["variable " + name] = value

    with open(module.params["home"] + "/caller.json") as file:
        for key, value in json.loads(found.pop("variable CALLER", "") or file.read()).items():
            found[key] = "its caller's" if found[key] == value else found[key]
    module.exit_json(found=found)


main()
