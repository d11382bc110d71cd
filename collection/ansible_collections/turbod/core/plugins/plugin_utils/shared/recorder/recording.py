"""The recorder: spies and an audit hook, which turn what an import does into reads and objections."""

from __future__ import annotations

import _imp
import _random
import _thread
import contextlib
import functools
import os
import random
import resource
import socket
import sys
import time
from types import CodeType, FrameType
from typing import Any, Callable, Iterator

from .. import extensions
from . import harmless, hooks, reads
from .reads import CONTENT, EXISTENCE, LISTING, MODULES, WRITTEN, Read

_RUNS_PROGRAM = "runs a program"
_USES_NETWORK = "uses the network"
_DRAWS_RANDOM = "draws a random value"
_READS_SYSTEM = "reads the system's passing state"
_MAKES_TEMPORARY = "makes a temporary file"  # the first worker to exit would delete it
_CHANGES_FILE = "changes a file"
_READS_CLOCK = "reads the clock"
_CALLS_NATIVE = "uses native code through ctypes or cffi"  # which can read anything, unseen

_OBJECTIONS = {
    **dict.fromkeys(
        "subprocess.Popen os.system os.exec os.posix_spawn os.fork os.forkpty".split(),
        _RUNS_PROGRAM,
    ),
    **dict.fromkeys(
        """socket.connect socket.bind socket.sendto socket.sendmsg socket.getaddrinfo
        socket.gethostbyname socket.gethostbyaddr socket.getnameinfo""".split(),
        _USES_NETWORK,
    ),
    **dict.fromkeys("tempfile.mkstemp tempfile.mkdtemp".split(), _MAKES_TEMPORARY),
    **dict.fromkeys("os.kill os.killpg signal.pthread_kill".split(), "sends a signal"),
    "syslog.syslog": "writes to the system's log",
}
_CHANGES = """os.rename os.link os.symlink os.truncate os.chmod os.chown os.utime os.setxattr
    os.removexattr""".split()
_OBJECTING_FUNCTIONS = (
    (os, "urandom getrandom", _DRAWS_RANDOM),
    (random, "_urandom", _DRAWS_RANDOM),
    (os, "statvfs getloadavg", _READS_SYSTEM),
    (socket, "if_nameindex if_nametoindex if_indextoname", _READS_SYSTEM),
    (os, "mkfifo mknod", _CHANGES_FILE),
    (os, "getpid getppid getpgrp getpgid getsid", "reads its process id"),
    (os, "times", _READS_CLOCK),
    (time, "time time_ns monotonic monotonic_ns perf_counter perf_counter_ns", _READS_CLOCK),
    (time, "clock_gettime clock_gettime_ns", _READS_CLOCK),
)
# The same for the profiler. A dry run follows modules that took them by name before any spy was there.
_OBJECTING_BUILTINS = {
    getattr(owner, name): why
    for owner, names, why in _OBJECTING_FUNCTIONS
    for name in names.split()
    if hasattr(owner, name)
}
# Builtins by qualified name, for the profiler: their modules load too late for a spy.
_VOLATILE = {
    **dict.fromkeys("generate_time_safe RAND_bytes".split(), _DRAWS_RANDOM),
    **dict.fromkeys("load_library FFI.dlopen".split(), _CALLS_NATIVE),
}
# The profiler would slow an SDK's import by half, so it follows only those of a library's modules
# that have one of the first names at their top level, and one of the second anywhere.
_VOLATILE_OWNERS = frozenset("uuid ssl cffi _cffi_backend ffi dlopen".split())
_VOLATILE_NAMES = frozenset("uuid1 RAND_bytes dlopen load_library".split())
# The functions that call stat only to learn what kind of thing a path is.
_ASKS_EXISTENCE = frozenset(
    """exists lexists isdir isfile islink ismount realpath _joinrealpath resolve is_dir is_file
    is_symlink is_socket is_fifo is_block_device is_char_device""".split()
)
_ASKS_MODULES = ("importlib.metadata", "importlib_metadata", "pkgutil", "pkg_resources")
_IMPORT_SYSTEM = ("importlib._bootstrap_external", "_frozen_importlib_external")
_CHANGED = "changed"  # like a kind of path, but no record can stand in for it
_PSEUDO_FILES = ("/proc/", "/sys/", "/dev/")


class Recorder:
    """Records the imports that run inside its `with` block. One may be active at a time.

    ignore holds the prefixes of paths that are left out. A module for which per_call is true is
    always profiled. With trace, needs is filled in. Without existence, questions of
    whether an absolute path is there are left out.

    A dry run must change nothing outside its process. So abort is called with each objection before
    the deed, and then even making a directory is one.
    """

    active: Recorder | None = None
    _hooked = False
    _bound: set[type] = set()  # the classes of the native functions whose binding was excused

    def __init__(
        self,
        ignore: tuple[str, ...] = (),
        per_call: Callable[[str], bool] = lambda _: False,
        trace: bool = False,
        existence: bool = True,
        abort: Callable[[str], object] | None = None,
    ) -> None:
        self.reads: dict[Read, object] = {}  # each with its first answer
        self.reads_by_module: dict[str, dict[Read, object]] = {}
        self.needs: dict[str, set[str]] = {}  # what each module's import asked for
        self.objection = ""
        self._ignore, self._per_call, self._trace = ignore, per_call, trace
        self._existence, self._abort = existence, abort
        self._loading = [""]
        self._noting: set[int] = set()  # the threads that are inside this class
        self._patches = hooks.Patches()

    def __enter__(self) -> Recorder:
        if not Recorder._hooked:  # an audit hook cannot be removed, so all share this one
            Recorder._hooked = True
            sys.addaudithook(_audit)
        self._children, self._child_excused = _children(), False
        self._plant_spies()
        hooks.around_loads(self._patches, self._load)
        if self._trace:
            hooks.before_imports(self._patches, self._need)
        Recorder.active = self
        return self

    def __exit__(self, *_: object) -> None:
        Recorder.active = None
        self._patches.undo()
        if _children() != self._children and not self._child_excused:  # native code ran it
            self.objection = self.objection or _RUNS_PROGRAM
        for entry in (*sys.path, *sys.path_importer_cache):
            if isinstance(entry, str) and not os.path.isabs(entry) and not _is_hook(entry):
                self._keep((reads.DIRECTORY, None))

    def _plant_spies(self) -> None:
        def spy(owner: Any, names: str, method: Callable[..., None], *fixed: Any) -> None:
            for name in names.split():
                if hasattr(owner, name):
                    tell = functools.partial(_tell, method, fixed)
                    self._patches.set(owner, name, hooks.Spy(getattr(owner, name), tell))

        spy(os, "stat lstat", Recorder._saw_stat)
        spy(os, "access readlink", Recorder._saw_path, EXISTENCE)
        spy(os, "getcwd getcwdb", Recorder._saw, reads.DIRECTORY)
        # These classes took the functions as they loaded, in Python 3.10 or earlier and in 3.13.
        for module, name in (("pathlib", "_NormalAccessor"), ("glob", "_StringGlobber")):
            holder = getattr(sys.modules.get(module), name, None)
            spy(holder, "stat lstat", Recorder._saw_stat)
            spy(holder, "getcwd", Recorder._saw, reads.DIRECTORY)
        spy(os, "umask", Recorder._saw, reads.UMASK)
        for module, name in reads.QUESTIONS:
            spy(sys.modules[module], name, Recorder._saw_question, (module, name))
        for owner, names, why in _OBJECTING_FUNCTIONS:
            spy(owner, names, Recorder._object, why)
        spy(time, "localtime gmtime ctime asctime", Recorder._saw_conversion, 0)
        spy(time, "strftime", Recorder._saw_conversion, 1)
        spy(_imp, "create_dynamic", Recorder._saw_extension)
        for functions in Recorder._bound:
            self._spy_on_methods(functions, "__call__", Recorder._saw_native_call)
        self._spy_on_methods(os._Environ, "__getitem__", Recorder._saw_variable)
        self._spy_on_methods(os._Environ, "__iter__ __len__ __repr__", Recorder._saw_walk)
        self._spy_on_ssl()
        self._spy_on_dates()

    def _spy_on_dates(self) -> None:
        """These ask the kernel for the time directly."""
        module = sys.modules.get("_datetime")
        if module is not None:
            tell = functools.partial(_tell, Recorder._object, (_READS_CLOCK,))
            for owner, name in (("datetime", "now"), ("datetime", "utcnow"), ("date", "today")):
                kind = getattr(module, owner)
                self._patches.set(kind, name, hooks.ClassMethodSpy(vars(kind)[name], tell))

    def _spy_on_ssl(self) -> None:
        """OpenSSL opens files where no audit hook sees it."""
        context = getattr(sys.modules.get("ssl"), "SSLContext", None)
        if context is not None:
            self._spy_on_methods(context, "load_verify_locations", Recorder._saw_certificates)
            self._spy_on_methods(context, "load_cert_chain", Recorder._saw_certificates)
            self._spy_on_methods(context, "set_default_verify_paths", Recorder._saw_default_trust)

    def _spy_on_methods(self, owner: type, names: str, method: Callable[..., None]) -> None:
        def spying(real: Callable[..., Any]) -> Callable[..., Any]:
            def spy(*args: Any, **kwargs: Any) -> Any:
                _tell(method, (), args, kwargs)
                return real(*args, **kwargs)

            return spy

        for name in names.split():
            self._patches.set(owner, name, spying(getattr(owner, name)))

    @contextlib.contextmanager
    def _load(self, name: str) -> Iterator[None]:
        if Recorder.active is not self or name in sys.modules:
            yield
            return
        outer, inner = sys.getprofile(), _profile if self._per_call(name) else None
        self._loading.append(name)
        if inner is not outer:
            sys.setprofile(inner)
        try:
            yield
        finally:
            if inner is not outer or sys.getprofile() is _profile:
                sys.setprofile(outer)
            self._loading.remove(name)
            if name == "ssl":
                self._spy_on_ssl()
            elif name == "_datetime":
                self._spy_on_dates()

    def _need(self, names: list[str]) -> None:
        self.needs.setdefault(self._loading[-1], set()).update(names)

    def _keep(self, read: Read) -> None:
        of_module = self.reads_by_module.setdefault(self._loading[-1], {})
        if read not in of_module:
            of_module[read] = reads.answer(read)
            self.reads.setdefault(read, of_module[read])

    def _note(self, frame: FrameType, kind: str, subject: object = None) -> None:
        if not harmless.excused(kind, frame):
            self._keep((kind, subject))

    # Each of the following gets the caller's frame, its fixed arguments, and then the caller's.

    def _saw(self, frame: FrameType, kind: str, /, *_: Any, **__: Any) -> None:
        self._note(frame, kind)

    def _object(self, frame: FrameType, why: str, /, *_: Any, **__: Any) -> None:
        if not harmless.excused(harmless.OBJECTION, frame):
            place = f" (in {self._loading[-1]})" if self._loading[-1] else ""
            self.objection = self.objection or why + place
            if self._abort:
                self._abort(why)
        elif why == _RUNS_PROGRAM:
            self._child_excused = True

    def _saw_conversion(self, frame: FrameType, place: int, /, *args: Any) -> None:
        if len(args) <= place or args[place] is None:  # with no time given, it takes the present
            self._object(frame, _READS_CLOCK)

    def _saw_code(self, _: FrameType, code: object) -> None:
        """The end of the module's load stops the profiler."""
        if isinstance(code, CodeType) and self._loading[-1]:
            if not _VOLATILE_OWNERS.isdisjoint(code.co_names) and _names_volatile(code):
                sys.setprofile(_profile)

    def _saw_extension(self, frame: FrameType, spec: Any, *_: Any) -> None:
        if not extensions.is_shareable(spec.name, spec.origin):
            self._object(frame, f"loads the compiled extension {spec.name}")
        elif spec.name.startswith("cryptography.") and reads.environ.get(b"OPENSSL_CONF"):
            self._saw_path(frame, CONTENT, reads.environ[b"OPENSSL_CONF"])  # it has its own OpenSSL

    def _saw_symbol(self, frame: FrameType, library: Any, *_: Any) -> None:
        """A symbol can be read, or cast and then called, without any further event."""
        if not harmless.excused(harmless.BINDING, frame):
            self._saw_native_call(frame)
        elif library._FuncPtr not in Recorder._bound:
            Recorder._bound.add(library._FuncPtr)
            self._spy_on_methods(library._FuncPtr, "__call__", Recorder._saw_native_call)

    def _saw_native_call(self, frame: FrameType, /, *_: Any, **__: Any) -> None:
        self._object(frame, _CALLS_NATIVE)

    def _saw_question(self, frame: FrameType, key: object, /, *args: Any, **named: Any) -> None:
        self._note(frame, reads.SYSTEM, (key, (*args, *named.values())))

    def _saw_variable(self, frame: FrameType, _: object, name: Any) -> None:
        self._note(frame, reads.VARIABLE, os.fsdecode(name))

    def _saw_setting(self, frame: FrameType, name: Any, *_: Any) -> None:
        """What a write changes depends on what was there."""
        self._saw_variable(frame, None, name)

    def _saw_walk(self, frame: FrameType, _: object) -> None:
        self._note(frame, reads.ENVIRONMENT)

    def _saw_path(
        self, frame: FrameType, kind: str, /, path: Any, *_: Any, dir_fd: Any = None, **__: Any
    ) -> None:
        if kind == EXISTENCE and not self._existence and str(path).startswith("/"):
            return
        if isinstance(path, int) or harmless.excused(kind, frame):
            return  # a descriptor was recorded as it was opened
        path = os.fsdecode("." if path is None else path)
        if not path or "\0" in path or (path.startswith("<") and path.endswith(">")):
            return  # no file: Python looks for the source of "<string>" too
        if not path.startswith("/"):
            if dir_fd is None:
                self._keep((reads.DIRECTORY, None))
            start = reads.getcwd() if dir_fd is None else reads.readlink(f"/proc/self/fd/{dir_fd}")
            path = os.path.join(start, path)
        if path.startswith(self._ignore) or harmless.FIXED_FILES.match(path):
            return
        if kind == _CHANGED or (kind == WRITTEN and self._abort):
            self._object(frame, _CHANGES_FILE)
        elif not path.startswith(_PSEUDO_FILES) or path.startswith("/dev/shm/"):
            self._keep((kind, path))
        elif kind in (CONTENT, LISTING):
            self._object(frame, _DRAWS_RANDOM if path.endswith("random") else _READS_SYSTEM)
        elif not harmless.OWN_PROCESS.match(path):
            self._keep((kind, path))

    def _saw_stat(self, frame: FrameType, /, *args: Any, **named: Any) -> None:
        callers = [frame, frame.f_back or frame]  # pathlib goes through a method of its own
        if any(caller.f_code.co_name in _ASKS_EXISTENCE for caller in callers):
            kind = EXISTENCE
        else:
            kind = MODULES if _module_of(frame).startswith(_ASKS_MODULES) else CONTENT
        self._saw_path(frame, kind, *args, **named)

    def _saw_open(self, frame: FrameType, path: Any, _: object, flags: int) -> None:
        if _module_of(frame) in _IMPORT_SYSTEM:
            if isinstance(path, int) or flags & (os.O_WRONLY | os.O_RDWR):
                return  # it caches bytecode
            # By far the commonest event, so it takes a short cut. Bytecode stands for its source.
            folder, cached, name = str(path).rpartition("/__pycache__/")
            path = f"{folder}/{name.partition('.')[0]}.py" if cached else str(path)
            if path.startswith("/") and not path.startswith(self._ignore):
                self._keep((CONTENT, path))
                return
        writes = flags & (os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC)
        self._saw_path(frame, _CHANGED if writes else CONTENT, path)

    def _saw_write(self, frame: FrameType, kind: str, path: Any, *_: Any) -> None:
        if _module_of(frame) not in _IMPORT_SYSTEM:
            self._saw_path(frame, kind, path)

    def _saw_listing(self, frame: FrameType, entries_too: bool, path: Any) -> None:
        module = _module_of(frame)
        if module in _IMPORT_SYSTEM:
            return  # sys.path_importer_cache has every directory that it has searched
        if isinstance(path, int):
            path = reads.readlink(f"/proc/self/fd/{path}")
        self._saw_path(frame, MODULES if module.startswith(_ASKS_MODULES) else LISTING, path)
        if entries_too and module.partition(".")[0] not in ("os", "glob", "pathlib"):
            for name in os.listdir(path):  # DirEntry.stat cannot be seen
                self._saw_path(frame, CONTENT, os.path.join(path or ".", name))

    def _saw_library(self, frame: FrameType, name: Any) -> None:
        if name and not harmless.excused(harmless.BINDING, frame):
            self._saw_native_call(frame)  # its constructors
        if name and "/" in os.fsdecode(name):  # otherwise /etc/ld.so.cache decides
            self._saw_path(frame, CONTENT, name)

    def _saw_database(self, frame: FrameType, name: Any) -> None:
        if name not in ("", ":memory:"):
            self._object(frame, "opens a database")

    def _saw_lookup(self, frame: FrameType, host: Any, *_: Any) -> None:
        for family in (socket.AF_INET, socket.AF_INET6):
            with contextlib.suppress(OSError, TypeError):
                socket.inet_pton(family, host)
                return  # an address is its own answer
        self._object(frame, _USES_NETWORK)

    def _saw_certificates(self, frame: FrameType, _: object, /, *args: Any, **named: Any) -> None:
        files = [named.get(name) for name in ("cafile", "capath", "certfile", "keyfile")]
        for path in (*args[:2], *files):
            if path:
                self._saw_path(frame, CONTENT, path)

    def _saw_default_trust(self, frame: FrameType, _: object) -> None:
        file_variable, file, dir_variable, folder = sys.modules["_ssl"].get_default_verify_paths()
        for variable, default in ((file_variable, file), (dir_variable, folder)):
            self._saw_variable(frame, None, variable)
            self._saw_path(frame, CONTENT, os.environ.get(variable, default))


_AUDITED: dict[str, tuple[Callable[..., None], tuple[Any, ...]]] = {
    **{event: (Recorder._object, (why,)) for event, why in _OBJECTIONS.items()},
    "open": (Recorder._saw_open, ()),
    "os.listdir": (Recorder._saw_listing, (False,)),
    "os.scandir": (Recorder._saw_listing, (True,)),
    "os.getxattr": (Recorder._saw_path, (CONTENT,)),
    "os.listxattr": (Recorder._saw_path, (CONTENT,)),
    "os.chdir": (Recorder._saw_path, (EXISTENCE,)),
    # Done again, these do nothing until the path comes or goes.
    **dict.fromkeys(("os.mkdir", "os.rmdir", "os.remove"), (Recorder._saw_write, (WRITTEN,))),
    **dict.fromkeys(_CHANGES, (Recorder._saw_write, (_CHANGED,))),
    "exec": (Recorder._saw_code, ()),
    "os.putenv": (Recorder._saw_setting, ()),
    "os.unsetenv": (Recorder._saw_setting, ()),
    "ctypes.dlopen": (Recorder._saw_library, ()),
    "ctypes.dlsym": (Recorder._saw_symbol, ()),
    "ctypes.dlsym/handle": (Recorder._saw_native_call, ()),
    "sqlite3.connect": (Recorder._saw_database, ()),
    "socket.getaddrinfo": (Recorder._saw_lookup, ()),
    "socket.gethostname": (lambda self, frame: self._saw_question(frame, ("os", "uname")), ()),
    "socket.getservbyname": (lambda self, frame, *_: self._keep((CONTENT, "/etc/services")), ()),
    "socket.getservbyport": (lambda self, frame, *_: self._keep((CONTENT, "/etc/services")), ()),
}


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event in _AUDITED and Recorder.active is not None:
        _tell(*_AUDITED[event], args, {})


def _tell(
    method: Callable[..., None],
    fixed: tuple[Any, ...],
    args: tuple[Any, ...],
    named: dict[str, Any],
) -> None:
    """Called by a spy or a hook, which the code under watch has called."""
    recorder = Recorder.active
    if recorder is None:
        return
    thread = _thread.get_ident()
    if thread in recorder._noting:
        return
    recorder._noting.add(thread)
    try:
        method(recorder, sys._getframe(2), *fixed, *args, **named)
    except (TypeError, ValueError, OSError):
        pass  # the real function is about to raise the same
    finally:
        recorder._noting.discard(thread)


def _profile(frame: FrameType, event: str, function: Any) -> None:
    recorder = Recorder.active
    if event != "c_call" or recorder is None:
        return
    why = _VOLATILE.get(function.__qualname__)
    if isinstance(function.__self__, _random.Random):
        # A worker seeds generators again in each fork. The controller, which makes dry runs, cannot.
        draws = ("random", "getrandbits", "seed") if recorder._abort else ("random", "getrandbits")
        why = _DRAWS_RANDOM if function.__name__ in draws else None
    elif recorder._abort:
        why = why or _OBJECTING_BUILTINS.get(function)
    if why:
        recorder._object(frame, why)


def _names_volatile(code: CodeType) -> bool:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return not _VOLATILE_NAMES.isdisjoint(code.co_names) or any(map(_names_volatile, inner))


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _is_hook(entry: str) -> bool:
    """An editable install puts a name on sys.path that is no directory."""
    return entry.startswith("__editable__")


def _children() -> int:
    """Return a number that grows with each child that has been waited for."""
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
