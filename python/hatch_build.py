"""Builds the program into the wheel, as a script. GOOS and GOARCH choose another platform."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The program is static, so one Linux wheel serves every C library.
PLATFORMS = {
    "linux/amd64": "manylinux2014_x86_64.manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}


class GoBuildHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if shutil.which("go") is None:
            raise RuntimeError(
                "building desilt from source needs Go on the PATH; install Go, or use a wheel"
            )
        system, machine = self._go("env", "GOOS", "GOARCH").split()
        self._scratch = tempfile.TemporaryDirectory()
        binary = Path(self._scratch.name, "desilt.exe" if system == "windows" else "desilt")
        link = f"-ldflags=-s -w -X main.version={self.metadata.version}"
        self._go("build", link, "-o", str(binary), "./cmd/desilt")
        native = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["tag"] = f"py3-none-{PLATFORMS.get(f'{system}/{machine}', native)}"
        build_data["pure_python"] = False
        build_data["shared_scripts"] = {str(binary): binary.name}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

    def _go(self, *arguments: str) -> str:
        env = os.environ | {"CGO_ENABLED": "0"}
        return subprocess.check_output(["go", *arguments], cwd=self.root, env=env, text=True)
