"""A sitecustomize that takes from Python what only Linux has, and notes the hook's use of the rest."""

import os
import re
import select
import selectors
import signal
import socket
import sys

LINUX_ONLY = {
    os: r"pipe2|waitid|memfd_create|pidfd_open|eventfd.*|timerfd.*|sched_[gs]etaffinity|splice|"
    r"copy_file_range|getrandom|[gs]etres[ug]id|.*xattr|O_PATH|O_TMPFILE|O_NOATIME|ST_NOEXEC",
    select: r"epoll",
    signal: r"sigtimedwait|sigwaitinfo|pidfd_send_signal|SIGPWR|SIGRTM..",
    socket: r"MSG_NOSIGNAL|SO_PEERCRED|SO_PASSCRED|SOCK_CLOEXEC|SOCK_NONBLOCK",
}
LINUX_PLACE = re.compile(r"""["' ](/proc/|/sys/|/dev/shm/)|["']\\x00turbod""")
EVENTS = {"open", "os.listdir", "os.scandir", "socket.bind", "socket.connect", "subprocess.Popen"}


def audit(event, arguments):
    if event in EVENTS and LINUX_PLACE.search(repr(arguments[:2])):
        frame = sys._getframe(1)
        while frame and frame.f_globals.get("__name__") in ("subprocess", "socket", "pathlib"):
            frame = frame.f_back
        if frame and frame.f_globals.get("__name__", "").startswith("turbod_controller."):
            with open(os.path.join(os.path.dirname(__file__), "used"), "a") as used:
                print(frame.f_code.co_filename, event, arguments[:2], file=used)


for module, names in LINUX_ONLY.items():
    for name in filter(re.compile(names).fullmatch, dir(module)):
        delattr(module, name)
# These were chosen before the names went.
selectors.DefaultSelector = selectors.PollSelector
if hasattr(os, "process_cpu_count"):
    os.process_cpu_count = os.cpu_count
sys.addaudithook(audit)
