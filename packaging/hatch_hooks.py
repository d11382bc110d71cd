"""Build the wheel: both programs as scripts, the agents for other kinds of host as data, and the
collection in site-packages.

GOOS and GOARCH select another target, and TURBOD_VERSION another version.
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

# Static binaries need no C library, so one wheel serves glibc and musl.
LINUX = ("manylinux_2_17", "manylinux2014", "musllinux_1_1")
PLATFORMS = {
    "linux/amd64": ".".join(f"{name}_x86_64" for name in LINUX),
    "linux/arm64": ".".join(f"{name}_aarch64" for name in LINUX),
    "darwin/amd64": "macosx_12_0_x86_64",  # the oldest that Go supports
    "darwin/arm64": "macosx_12_0_arm64",
}


def output(root: str, *argv: str) -> str:
    return subprocess.check_output(argv, cwd=root, text=True).strip()


class Version(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        chosen = os.environ.get("TURBOD_VERSION")
        metadata["version"] = chosen or output(self.root, "sh", "packaging/version")


class Contents(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        platform = self.platform()
        self.scratch = tempfile.TemporaryDirectory()
        programs, collection = Path(self.scratch.name, "bin"), Path(self.scratch.name, "core")
        release = self.metadata.version
        output(self.root, "sh", "packaging/build-programs", release, str(programs))
        agents = Path(self.scratch.name, "agents")
        output(self.root, "sh", "packaging/build-agents", release, str(agents))
        # Not the cloud.common stand-in, which would overwrite the files of an installed one.
        # "turbod run" carries its own copy.
        output(
            self.root, "sh", "packaging/stage-collection", "turbod/core", release, str(collection)
        )

        build_data["tag"] = f"py3-none-{platform}"
        build_data["pure_python"] = False
        build_data["shared_scripts"] = {str(path): path.name for path in programs.iterdir()}
        build_data["shared_data"] = {
            str(path): f"share/turbod/agents/{path.relative_to(agents)}"
            for path in agents.glob("*/*")
        }
        build_data["force_include"][str(collection)] = "ansible_collections/turbod/core"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()

    def platform(self) -> str:
        if not shutil.which("go"):
            sys.exit("turbod is written in Go: put go on PATH, or install a wheel from make dist")
        target = "/".join(output(self.root, "go", "env", "GOOS", "GOARCH").split())
        if target not in PLATFORMS:
            sys.exit(f"turbod runs on Linux and macOS, on amd64 and arm64, not on {target}")
        return PLATFORMS[target]
