"""Build the wheel: both static binaries as scripts, the other architecture's as data, and the
collection in site-packages.

GOARCH selects another architecture, and TURBOD_VERSION another version.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}
# Static binaries need no C library, so one wheel serves glibc and musl.
PLATFORMS = ("manylinux_2_17", "manylinux2014", "musllinux_1_1")


def output(root: str, *argv: str) -> str:
    return subprocess.check_output(argv, cwd=root, text=True).strip()


class Version(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        chosen = os.environ.get("TURBOD_VERSION")
        metadata["version"] = chosen or output(self.root, "sh", "packaging/version")


class Contents(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        machine = self.machine()
        self.scratch = tempfile.TemporaryDirectory()
        programs, collection = Path(self.scratch.name, "bin"), Path(self.scratch.name, "core")
        release = self.metadata.version
        flags = f"-s -w -E turbod_entry -X turbod/protocol.build={release}"
        subprocess.run(
            ["go", "build", "-trimpath", "-ldflags", flags, "-o", f"{programs}/", "./cmd/..."],
            cwd=self.root,
            env={**os.environ, "CGO_ENABLED": "0"},
            check=True,
        )
        agents = Path(self.scratch.name, "agents")
        output(self.root, "sh", "packaging/build-agents", release, str(agents))
        # Not the cloud.common stand-in, which would overwrite the files of an installed one.
        # "turbod run" carries its own copy.
        output(
            self.root, "sh", "packaging/stage-collection", "turbod/core", release, str(collection)
        )

        build_data["tag"] = "py3-none-" + ".".join(f"{name}_{machine}" for name in PLATFORMS)
        build_data["pure_python"] = False
        build_data["shared_scripts"] = {str(path): path.name for path in programs.iterdir()}
        build_data["shared_data"] = {
            str(path): f"share/turbod/agents/{path.relative_to(agents)}"
            for path in agents.glob("*/*")
        }
        build_data["force_include"][str(collection)] = "ansible_collections/turbod/core"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()

    def machine(self) -> str:
        if not shutil.which("go"):
            sys.exit("turbod is written in Go: put go on PATH, or install a wheel from make dist")
        system, arch = output(self.root, "go", "env", "GOOS", "GOARCH").split()
        if system != "linux" or arch not in MACHINES:
            sys.exit(f"turbod runs on Linux, on amd64 and arm64, not on {system}/{arch}")
        return MACHINES[arch]
