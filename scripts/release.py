#!/usr/bin/env python3
"""Builds a wheel and an archive for each platform, and their checksums. Needs Go and hatchling."""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PLATFORMS = [f"{s}/{m}" for s in ("linux", "darwin", "windows") for m in ("amd64", "arm64")]


def build_wheel(system: str, machine: str, dist: Path) -> Path:
    env = {"GOFLAGS": "-trimpath", **os.environ, "GOOS": system, "GOARCH": machine}
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", scratch]
        subprocess.run(command, cwd=ROOT, env=env, check=True, stdout=subprocess.DEVNULL)
        [wheel] = Path(scratch).iterdir()
        return Path(shutil.move(wheel, dist / wheel.name))


def build_archive(system: str, machine: str, wheel: Path) -> Path:
    """Packs the wheel's own program with the manual."""
    version = wheel.name.split("-")[1]
    name = f"desilt-{version}-{system}-{machine}"
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(wheel) as contents:
        folder = Path(scratch, name)
        shutil.copytree(ROOT / "docs", folder / "docs")
        for text in [ROOT / "LICENSE", *ROOT.glob("*.md")]:
            shutil.copy(text, folder)
        [member] = [path for path in contents.namelist() if ".data/scripts/" in path]
        program = folder / Path(member).name
        program.write_bytes(contents.read(member))
        program.chmod(0o755)
        kind = "zip" if system == "windows" else "gztar"
        return Path(shutil.make_archive(str(wheel.parent / name), kind, scratch, name))


def release(platforms: list[str], dist: Path) -> None:
    dist.mkdir(parents=True, exist_ok=True)
    checksums = []
    for platform in platforms:
        system, machine = platform.split("/")
        wheel = build_wheel(system, machine, dist)
        for file in (wheel, build_archive(system, machine, wheel)):
            checksums.append(f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n")
            print(file, flush=True)
    (dist / "SHA256SUMS").write_text("".join(checksums))


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--platform", action="append", choices=PLATFORMS, help="default: all")
    cli.add_argument("--dist", type=Path, default=ROOT / "dist")
    args = cli.parse_args()
    release(args.platform or PLATFORMS, args.dist.resolve())
