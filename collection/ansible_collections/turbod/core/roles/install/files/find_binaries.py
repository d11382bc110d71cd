"""Find turbod's binaries for one architecture, on the controller.

usage: find_binaries.py ARCH SCRATCH SOURCE CLIENT

Prints {"directory": ...} or {"error": ...}. What is compressed is unpacked under SCRATCH, which
Ansible removes when it ends. SOURCE is the role's turbod_source, and CLIENT the turbo-client of
`turbod run`. Either may be empty.
"""

from __future__ import annotations

import fcntl
import gzip
import hashlib
import json
import os
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

PROGRAMS = ("turbod", "turbo-client")
ELF_MACHINES = {"amd64": b"\x3e\x00", "arm64": b"\xb7\x00"}


def is_built_for(program: Path, arch: str) -> bool:
    try:
        with program.open("rb") as file:
            header = file.read(20)
    except OSError:
        return False
    return header[:4] == b"\x7fELF" and header[18:] == ELF_MACHINES[arch]


def programs_in(packed: Path) -> Iterator[tuple[str, bytes]]:
    """packed is a tarball, or a directory of the agents that --ssh uploads."""
    if packed.is_dir():
        for name in PROGRAMS:
            yield name, gzip.decompress((packed / f"{name}.gz").read_bytes())
        return
    with tarfile.open(packed) as archive:
        for member in archive:
            path = Path(member.name)
            if path.parent.name == "bin" and path.name in PROGRAMS:
                content = archive.extractfile(member)
                yield path.name, content.read() if content else b""


def unpack(packed: Path, scratch: Path) -> Path:
    """Unpack the binaries once, however many hosts ask at the same time."""
    target = scratch / f"turbod-{hashlib.sha256(bytes(packed)).hexdigest()[:16]}"
    target.mkdir(parents=True, exist_ok=True)
    with (target / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (target / "done").exists():
            try:
                for name, content in programs_in(packed):
                    (target / name).write_bytes(content)
            except (OSError, EOFError, tarfile.TarError) as error:
                raise LookupError(f"cannot unpack {packed}: {error}") from error
            (target / "done").touch()
    return target


def installed_in(directory: Path, arch: str, scratch: Path) -> Iterator[Path]:
    """Looks where link/builds.go does."""
    yield directory
    if os.path.isfile(directory / "turbod"):
        real = (directory / "turbod").resolve().parent
        for agents in (real / "agents", real.parent / "share/turbod/agents"):
            if (agents / f"linux-{arch}").is_dir():
                yield unpack(agents / f"linux-{arch}", scratch)


def candidates(arch: str, scratch: Path, source: str, client: str) -> Iterator[Path]:
    if not source:
        if os.path.isabs(client):  # --ssh takes no other build than its own
            yield from installed_in(Path(client).parent, arch, scratch)
        yield Path(__file__).parent / f"linux-{arch}"  # In the collection's tarball.
        for directory in [
            os.path.dirname(sys.executable),
            *os.get_exec_path(),
        ]:  # First the wheel's.
            yield from installed_in(Path(directory), arch, scratch)
        return
    root = Path(source).expanduser().absolute()
    yield root
    yield root / "bin"
    tarballs = sorted(root.glob(f"turbod-*-linux-{arch}.tar.gz"))
    if len(tarballs) > 1:
        raise LookupError(f"{root} has several versions: {', '.join(t.name for t in tarballs)}")
    for tarball in tarballs:
        yield unpack(tarball, scratch)


def find(arch: str, scratch: str, source: str, client: str) -> Path:
    for directory in candidates(arch, Path(scratch), source, client):
        if all(is_built_for(directory / name, arch) for name in PROGRAMS):
            return directory.absolute()
    raise LookupError(
        f"{source or 'The controller'} has no turbod and turbo-client for {arch}. "
        'Run "make dist", and set turbod_source to its dist directory.'
    )


def main() -> None:
    try:
        answer = {"directory": str(find(*sys.argv[1:]))}
    except LookupError as error:
        answer = {"error": str(error)}
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
