"""What an import may read without being held to it. Every entry gives its reason."""

from __future__ import annotations

import re
from types import FrameType
from typing import NamedTuple

from .reads import DIRECTORY, ENVIRONMENT, PATHS, VARIABLE

# These are excused like kinds of read.
OBJECTION = "objection"
BINDING = "binding"  # of a native function, through ctypes


class Excuse(NamedTuple):
    module: str  # or the end of a vendored copy's name
    function: str
    kinds: frozenset[str]
    reason: str


_UNSEEN = frozenset((OBJECTION,))
_BUT_VARIABLES = _UNSEEN | PATHS | {DIRECTORY, ENVIRONMENT}
_BINDS = frozenset((BINDING,))
_ONLY_BINDS = "it calls none of the functions that it looks up, and another import's calls are seen"
_UNTIL_REBOOT = "the answer holds until the machine restarts"

_EXCUSES = (
    Excuse(
        "ctypes.util",
        "find_library",
        _BUT_VARIABLES,
        "it runs ldconfig, whose answer follows /etc/ld.so.cache, which is always watched",
    ),
    Excuse("platform", "from_subprocess", _BUT_VARIABLES, "uname -p: " + _UNTIL_REBOOT),
    Excuse("platform", "_syscmd_uname", _BUT_VARIABLES, "the same, in Python 3.8"),
    Excuse("platform", "_syscmd_file", _BUT_VARIABLES, "it describes the watched interpreter"),
    Excuse(
        "tempfile",
        "_get_default_tempdir",
        _BUT_VARIABLES,
        "its variables are recorded, its test file goes at once, and each call asks again",
    ),
    Excuse("multiprocessing.process", "<module>", _BUT_VARIABLES, "renewed for each call"),
    Excuse("wsgiref.handlers", "read_environ", _BUT_VARIABLES | {VARIABLE}, "the same"),
    Excuse("numpy.random", "<module>", _UNSEEN, "its generator is seeded again in each fork"),
    Excuse("urllib3.util.connection", "_has_ipv6", _UNSEEN, "it only binds a socket to ::1"),
    Excuse("psutil", "<module>", _UNSEEN, "it keeps CPU times to subtract from later ones"),
    Excuse("psutil._pslinux", "<module>", _UNSEEN, "it counts the columns of /proc/stat"),
    Excuse("logging", "<module>", _UNSEEN, "its start time only offsets relativeCreated in a log"),
    Excuse("dateutil.parser._parser", "__init__", _UNSEEN, "the year only picks a century"),
    Excuse("ansible.module_utils.compat.selinux", "_module_setup", _BINDS, _ONLY_BINDS),
    Excuse("ansible.module_utils.compat.selinux", "<module>", _BINDS, "its files are watched"),
    Excuse("ctypes.util", "<module>", _BINDS, _ONLY_BINDS),
    Excuse("turbod_worker.call.bytecode", "compiled", _BUT_VARIABLES, "a cache, named by content"),
    Excuse("shared.stamps", "of_file", _UNSEEN, "our own look at the age of a file"),
)
_BY_FUNCTION: dict[str, list[Excuse]] = {}
for _excuse in _EXCUSES:
    _BY_FUNCTION.setdefault(_excuse.function, []).append(_excuse)

# Files that no stat can vouch for, and that hold nothing, or the same until the machine restarts.
FIXED_FILES = re.compile(
    r"/dev/(null|zero)$"
    r"|/proc/(cpuinfo|version|filesystems|cmdline|sys/crypto/fips_enabled|sys/kernel/os(release|type))$"
    r"|/sys/devices/system/cpu/|/sys/(class|devices/virtual)/dmi/"
)
# Every process has the same names there.
OWN_PROCESS = re.compile(r"/proc/(self|thread-self|\d+)(/|$)")

# Shared objects that are not searched for the names of variables. What Python, the loader, libc and
# OpenSSL read is known by name. libpq reads its variables for each connection, and never as it loads.
KNOWN_OBJECTS = re.compile(
    r"/lib-dynload/|/(libpython|ld-|lib(c|m|dl|rt|pthread|util|crypto|ssl|pq)[.-])[^/]*$"
)


def excused(kind: str, frame: FrameType | None) -> bool:
    """Report whether a read that frame made, within the module now being imported, is on the list."""
    while frame is not None:
        function = frame.f_code.co_name
        for excuse in _BY_FUNCTION.get(function, ()):
            module = f".{frame.f_globals.get('__name__')}"
            if kind in excuse.kinds and module.endswith("." + excuse.module):
                return True
        if function == "<module>":
            break
        frame = frame.f_back
    return False
