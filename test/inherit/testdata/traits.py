"""Changes one trait of this process. It is a filter for a task's fork, and a shell for a host."""

import ctypes
import fcntl
import json
import os
import platform
import resource
import signal
import struct
import sys
import termios

libc = ctypes.CDLL(None, use_errno=True)
KEYCTL, IOPRIO_SET, SET_MEMPOLICY = {"x86_64": (250, 251, 238), "aarch64": (219, 30, 237)}[
    platform.machine()
]


def call(function, *arguments):
    result = function(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), "a system call failed")
    return result


def prctl(*arguments):
    return call(libc.prctl, *(*arguments, 0, 0, 0, 0)[:5])


def write(path, text):
    with open(path, "w") as file:
        file.write(text)


def terminal():
    if os.isatty(0):
        return
    if os.getsid(0) != os.getpid():
        os.setsid()
    master, slave = os.openpty()
    os.set_inheritable(master, True)
    fcntl.ioctl(slave, termios.TIOCSCTTY, 0)
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 31, 97, 0, 0))
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # for the end of this process


def seccomp():
    allow = ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0x7FFF0000))
    prctl(22, 2, ctypes.create_string_buffer(struct.pack("HP", 1, ctypes.addressof(allow))))


def cgroup(home):
    with open(home + "/own-cgroup") as file:
        write(file.read() + "/cgroup.procs", "0")


TRAITS = {
    "nothing": lambda _: None,
    "umask": lambda _: os.umask(0o027),
    "limit": lambda _: resource.setrlimit(resource.RLIMIT_MSGQUEUE, (1000, 2000)),
    "niceness": lambda _: os.nice(3),
    "affinity": lambda _: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]),
    "oom": lambda _: write("/proc/self/oom_score_adj", "321"),
    "ignored": lambda _: signal.signal(signal.SIGUSR1, signal.SIG_IGN),
    "blocked": lambda _: signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2, signal.SIGABRT]),
    "terminal": lambda _: terminal(),
    "groups": lambda _: os.setgroups([4321]),
    "capabilities": lambda _: prctl(24, 16),
    "seccomp": lambda _: seccomp(),
    "namespace": lambda _: call(libc.unshare, 0x04000000),
    "loginuid": lambda _: write("/proc/self/loginuid", "4321"),
    "cgroup": cgroup,
    "keyring": lambda _: call(libc.syscall, KEYCTL, 1, 0),
    "ioprio": lambda _: call(libc.syscall, IOPRIO_SET, 1, 0, 2 << 13 | 6),
    "scheduler": lambda _: os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0)),
    "personality": lambda _: call(libc.personality, 0x0040000),
    "slack": lambda _: prctl(29, 123456),
    "hugepages": lambda _: prctl(41, 1),
    "coredump": lambda _: write("/proc/self/coredump_filter", "0x7"),
}


def take(name, home):
    """The probe needs the numbers that are new in each caller, to tell whether it has the same."""
    TRAITS[name](home)
    with open("/proc/self/sessionid") as session:
        own = {"sessionid": session.read(), "ns/uts": os.readlink("/proc/self/ns/uts")}
    if name == "keyring":
        own["keyring"] = libc.syscall(KEYCTL, 0, ctypes.c_long(-3), 0)
    # sudo drops the variable. The file alone would not do: a dismissed standby may write it last.
    os.environ["CALLER"] = json.dumps(own)
    write(home + "/caller.json", os.environ["CALLER"])
    os.chmod(home + "/caller.json", 0o644)
    return home


class FilterModule:
    def filters(self):
        return {"take_trait": take}


if __name__ == "__main__":  # traits.py NAME HOME -c SCRIPT
    if not sys.argv[4].startswith("echo BECOME-SUCCESS"):
        take(*sys.argv[1:3])
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv("/bin/bash", ["sh", *sys.argv[3:]])
