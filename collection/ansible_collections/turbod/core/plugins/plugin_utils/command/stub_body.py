# This text follows the payload in a stub; see stub.py. Any Python must be able to run it, and it
# imports nothing that Python's start has not.
import os
import sys

MYPY = False
if MYPY:
    from typing import Dict, Tuple  # noqa: F401


def _turbod_read(name):
    # type: (str) -> bytes
    with open("/proc/self/" + name, "rb") as file:
        return file.read()


def _turbod_is_tight(limits, name, least):
    # type: (bytes, bytes, int) -> bool
    soft = limits.partition(name)[2].split()[0]
    return soft != b"unlimited" and int(soft) < least


def _turbod_hand_over(payload, client, told):
    # type: (str, bytes, Dict[bytes, bytes]) -> str
    """Returns only the code of why it did not."""
    if sys.version_info < (3, 8):  # noqa: UP036
        return "python_start"
    status, limits = _turbod_read("status"), _turbod_read("limits")
    arguments = _turbod_read("cmdline").split(b"\0")[1:-1]
    piped = sys.argv[0] in ("", "-")
    if b"\nTracerPid:\t0\n" not in status and b"\nTracerPid:" in status:
        return "traced"
    if len(arguments) != (0 if piped else 1) or not sys.executable:
        return "interpreter_arguments"
    # A launcher that runs this text, or that poses as Python, would be left out or run twice.
    if sys._getframe(2).f_back or not os.path.samefile(sys.executable, "/proc/self/exe"):
        return "interpreter_script"
    # Go's runtime would crash, with nobody left to run the module.
    for name, least in ((b"address space", 4 << 30), (b"data size", 4 << 30), (b"processes", 256)):
        if _turbod_is_tight(limits, b"Max " + name, least):
            return "caller_limits"

    entries = [entry.partition(b"=") for entry in _turbod_read("environ").split(b"\0")]
    env = {name: value for name, _, value in reversed(entries) if name}
    env.update(told)
    env[b"TURBO_RUN_PYTHON"] = os.fsencode(sys.executable)
    env[b"TURBO_RUN_REAL"] = b"yes"
    env.pop(b"TURBO_DEPTH", None)
    if not piped:
        env[b"TURBO_STUB"] = b"cold"  # for a client that gives the stub back to Python
    else:
        _turbod_refill_stdin(payload.encode("utf-8"))
    try:
        link = told.get(b"TURBO_RUN_LINK")
        os.execve(_turbod_borrow(link) if link else client, [client] + arguments, env)
    finally:
        while piped and os.read(0, 1 << 20):
            pass


def _turbod_borrow(link):
    # type: (bytes) -> int
    """Returns the client's descriptor in a container; see package transient."""
    import _socket

    name = os.path.basename(link)
    agent = _socket.socket(_socket.AF_UNIX)
    try:
        agent.connect(b"\0" + name)
        peer = agent.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED)  # its pid comes first
        if peer != int(name.split(b"-")[3]):
            raise OSError
        rights = agent.recvmsg(1, _socket.CMSG_SPACE(8), _socket.MSG_CMSG_CLOEXEC)[1][0][2]
    finally:
        agent.close()
    return memoryview(rights).cast("i")[1]


def _turbod_refill_stdin(text):
    # type: (bytes) -> None
    import fcntl

    reader, writer = os.pipe()
    try:
        fcntl.fcntl(writer, 1031, len(text))  # F_SETPIPE_SZ
        os.write(writer, text)
        os.dup2(reader, 0)
    finally:
        os.close(reader)
        os.close(writer)


def _turbod_run(payload, client, told, run_socket, refusals):
    # type: (str, bytes, Dict[bytes, bytes], str, Dict[str, Tuple[bytes, str]]) -> None
    if not os.environ.pop("TURBO_STUB", None):
        try:
            code = _turbod_hand_over(payload, client, told)
        except Exception:
            code = "client_unreachable"
        note, failure = refusals.get(code) or refusals[""]  # a client's stub has only one
        import socket

        try:
            with_run = socket.socket(socket.AF_UNIX)
            with_run.setblocking(False)
            if with_run.connect_ex(run_socket) == 0:
                with_run.send(note)
            with_run.close()
        except Exception:  # only the report needs it
            pass
        if failure:
            print(failure)
            sys.exit(1)
    # With the lines before it, so that a traceback quotes the right ones.
    exec(compile("\n" * 3 + payload, globals().get("__file__", "<stdin>"), "exec"), globals())
