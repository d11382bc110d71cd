# Receives turbod and turbo-client into memory, and becomes the first. start_container.sh runs this
# with each Python that it finds, so any Python 3 must be able to parse it.
import os
import sys

TOO_OLD = 3
ARCHITECTURES = {"x86_64": ("amd64", sys.argv[2]), "aarch64": ("arm64", sys.argv[3])}
LEAST_MEMORY = 240 << 20  # package room's least reserve, and its growth
# For each version of cgroups: its directory, the file of its limit, and the line of memory.stat for its use.
CGROUPS = (
    ("/sys/fs/cgroup/", "memory.max", "anon"),
    ("/sys/fs/cgroup/memory/", "memory.limit_in_bytes", "total_rss"),
)


def say(words):
    # type: (str) -> None
    os.write(1, ("\n" + sys.argv[1] + " " + words + "\n").encode())


def refuse(why):
    # type: (str) -> None
    say("refuse " + why)
    sys.exit(1)


def lacks_memory():
    # type: () -> bool
    """The agent looks more closely, but even its upload could be too much."""
    for directory, limit_file, use in CGROUPS:
        try:
            with open(directory + limit_file) as limit, open(directory + "memory.stat") as stat:
                used = dict(line.split() for line in stat)[use]
                return int(limit.read()) - int(used) < LEAST_MEMORY
        except (OSError, KeyError, ValueError):
            pass
    return False


def read(size):
    # type: (int) -> bytes
    return os.read(0, size) or sys.exit("the upload was cut")


def receive(programs, sizes):
    # type: (list[int], list[int]) -> None
    """The upload is its size on a line, and then both programs in gzip's format, whose checksums zlib checks."""
    import zlib

    line = b""
    while not line.endswith(b"\n"):
        line += read(1)
    left, inflater = int(line), zlib.decompressobj(31)
    while left:
        packed = read(min(left, 1 << 16))
        left -= len(packed)
        while packed:
            if inflater.eof:
                inflater = zlib.decompressobj(31)
            data = inflater.decompress(packed)
            packed = inflater.unused_data
            first = os.write(programs[0], data[: sizes[0] - os.fstat(programs[0]).st_size])
            os.write(programs[1], data[first:])
    if not inflater.eof or [os.fstat(program).st_size for program in programs] != sizes:
        sys.exit("the upload was cut")


def main():
    # type: () -> None
    if not hasattr(os, "memfd_create"):
        sys.exit(TOO_OLD)
    import fcntl

    machine = os.uname().machine
    if machine not in ARCHITECTURES:
        refuse("host turbod runs on amd64 and arm64, and the container is " + machine)
    arch, sizes = ARCHITECTURES[machine]
    if not sizes:
        refuse("build this install of turbod has no agent for " + arch)
    if lacks_memory():
        refuse("low_memory the container has less than 240 MiB of memory free")
    try:
        names = "turbod", "turbo-client"
        programs = [os.memfd_create(name, os.MFD_ALLOW_SEALING) for name in names]
        say("upload " + arch)
        receive(programs, list(map(int, sizes.split())))
        for program in programs:  # other users get to hold them
            seals = fcntl.F_SEAL_WRITE | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_SEAL
            fcntl.fcntl(program, fcntl.F_ADD_SEALS, seals)
        argv = ["turbod", "container-keeper", *map(str, programs), sys.argv[1], *sys.argv[4:]]
        os.execve(programs[0], argv, {})
    except (OSError, ImportError) as error:
        refuse("install no program can run from memory there: " + str(error))


main()
