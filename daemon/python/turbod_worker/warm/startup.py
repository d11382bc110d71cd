"""What Python's own start read, before any recorder could run."""

from __future__ import annotations

import contextlib
import marshal
import os
import re
import site
import sys
from typing import Any

from .. import events, native
from ..call import surroundings
from ..shared.extensions import is_stdlib
from ..shared.recorder import CONTENT, ENVIRONMENT, VARIABLE, Recorder, answer
from . import inputs

# What the loader, libc, OpenSSL and Python read as they start, or read once and keep.
_VARIABLES = """HOME PATH TZ TZDIR LANG LANGUAGE LOCPATH NLSPATH GCONV_PATH GLIBC_TUNABLES
    MUSL_LOCPATH RES_OPTIONS LOCALDOMAIN HOSTALIASES RANDFILE CTLOG_FILE __PYVENV_LAUNCHER__""".split()
_PREFIXES = ("LD_", "LC_", "PYTHON", "_PYTHON", "MALLOC_", "MIMALLOC_", "OPENSSL_", "SSL_CERT_")

# Read by libc, the loader, OpenSSL or libselinux, where no hook sees it.
_SYSTEM_FILES = """/etc/localtime /etc/ld.so.cache /etc/ld.so.preload /etc/nsswitch.conf
    /usr/lib/locale/locale-archive /etc/ssl/certs/ca-certificates.crt
    /etc/pki/tls/certs/ca-bundle.crt /etc/selinux/config""".split()
_OPENSSL_CONFIGURATION = """/etc/ssl/openssl.cnf /etc/pki/tls/openssl.cnf /usr/lib/ssl/openssl.cnf
    /opt/pyca/cryptography/openssl/openssl.cnf"""
_CUSTOMISERS = ("sitecustomize", "usercustomize")


class Unshareable(Exception):
    """Code that runs as Python starts did something that each call would have to do again."""


def record(modules: list[str]) -> dict[str, Any]:
    """Note the inputs of a start that loaded modules. Return the fields of a base's first reply."""
    with open("/proc/self/environ", "rb") as file:
        block = file.read()
    changed = surroundings.begin(block)
    inputs.add(dict.fromkeys((VARIABLE, name) for name in (*_VARIABLES, *changed)))

    for path in (sys.executable, os.path.join(sys.prefix, "pyvenv.cfg"), *_SYSTEM_FILES):
        inputs.note(path)
    inputs.note(os.environ.get("SSL_CERT_FILE", ""))
    for path in (os.environ.get("OPENSSL_CONF", ""), *_OPENSSL_CONFIGURATION.split()):
        _note_openssl_configuration(path)
    if site.ENABLE_USER_SITE:
        inputs.note_search(site.getusersitepackages())  # on sys.path only if it exists
    if _note_path_files() or any(name in modules for name in _CUSTOMISERS):
        _record_site(modules, block)
    if len(os.listdir("/proc/self/task")) > 1:
        raise Unshareable("starts a thread")

    keys = inputs.keys()
    if not keys["environment"] and not native.blank_first_environment(
        lambda name: name.startswith(_PREFIXES) or name in keys["variables"]
    ):
        events.degraded("no_ctypes", "this Python lacks ctypes, so each environment needs its own")
        inputs.add({(ENVIRONMENT, None): None})
    return {**inputs.keys(), "prefixes": _PREFIXES}


def _note_openssl_configuration(path: str, depth: int = 0) -> None:
    inputs.note(path)
    with contextlib.suppress(OSError), open(path, "rb") as file:
        text = file.read()
        names = re.findall(rb"(?m)^[^#\n]*\bENV::(\w+)", text)
        inputs.add(dict.fromkeys((VARIABLE, name.decode()) for name in names))
        for included in re.findall(rb"(?m)^\s*\.include\s*=?\s*(/\S+)", text):
            if depth < 4:
                _note_openssl_configuration(os.fsdecode(included), depth + 1)


def _note_path_files() -> bool:
    """Return whether any .pth file runs code."""
    runs_code = False
    for entry in filter(os.path.isdir, sys.path):
        for name in os.listdir(entry) if os.access(entry, os.R_OK) else ():
            if name.endswith(".pth"):
                inputs.note(os.path.join(entry, name))
                with contextlib.suppress(OSError), open(os.path.join(entry, name), "rb") as file:
                    runs_code = runs_code or b"import" in file.read()
    return runs_code


def _record_site(modules: list[str], block: bytes) -> None:
    """Have a copy of this process run the installation's start-up code again, under the recorder."""
    if sys.flags.no_site:
        return
    reader, writer = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            found = _run_site(modules, block)
            with open(writer, "wb") as pipe:
                marshal.dump(found, pipe)
        finally:
            os._exit(0)
    os.close(writer)
    try:
        with open(reader, "rb") as pipe:
            objection, reads = marshal.load(pipe)
    except EOFError:
        objection, reads = "cannot be run twice", []
    os.waitpid(pid, 0)
    if objection:
        raise Unshareable(objection)
    inputs.add({read: answer(read) for read in reads})


def _run_site(modules: list[str], block: bytes) -> tuple[str, list[Any]]:
    surroundings.set_environment(surroundings.parse(block))
    for name in modules:
        origin = inputs.origin_of(name)
        if name in _CUSTOMISERS or (origin and not is_stdlib(origin)):
            del sys.modules[name]
    with Recorder(per_call=_CUSTOMISERS.__contains__) as recorder:
        site.main()
    # site lists each directory only to find its .pth files, which the watch on sys.path covers.
    reads = [read for read in recorder.reads if read[0] == CONTENT or read[1] not in sys.path]
    return recorder.objection, reads
