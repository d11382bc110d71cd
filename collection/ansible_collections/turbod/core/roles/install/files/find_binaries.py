"""Find turbod's binaries for one architecture, on the controller.

usage: find_binaries.py ARCH SCRATCH SOURCE

Prints {"directory": ...} or {"error": ...}. A tarball is unpacked under SCRATCH, which Ansible
removes when it ends. SOURCE is the role's turbod_source, and may be empty.
"""

from __future__ import annotations

import fcntl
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


def unpack(tarball: Path, scratch: Path) -> Path:
    """Unpack the binaries once, however many hosts ask at the same time."""
    target = scratch / f"turbod-{hashlib.sha256(bytes(tarball)).hexdigest()[:16]}"
    target.mkdir(parents=True, exist_ok=True)
    with (target / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (target / "done").exists():
            with tarfile.open(tarball) as archive:
                for member in archive:
                    path = Path(member.name)
                    if path.parent.name == "bin" and path.name in PROGRAMS:
                        content = archive.extractfile(member)
                        (target / path.name).write_bytes(content.read() if content else b"")
            (target / "done").touch()
    return target


def candidates(arch: str, scratch: Path, source: str) -> Iterator[Path]:
    if not source:
        yield Path(__file__).parent / f"linux-{arch}"  # In the collection's tarball.
        yield Path(sys.executable).parent  # From the wheel.
        yield from map(Path, os.get_exec_path())
        return
    root = Path(source).expanduser().absolute()
    yield root
    yield root / "bin"
    tarballs = sorted(root.glob(f"turbod-*-linux-{arch}.tar.gz"))
    if len(tarballs) > 1:
        raise LookupError(f"{root} has several versions: {', '.join(t.name for t in tarballs)}")
    for tarball in tarballs:
        try:
            yield unpack(tarball, scratch)
        except (OSError, EOFError, tarfile.TarError) as error:
            raise LookupError(f"cannot unpack {tarball}: {error}") from error


def find(arch: str, scratch: str, source: str) -> Path:
    for directory in candidates(arch, Path(scratch), source):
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
