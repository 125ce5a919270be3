"""Fetch a benchmark's wheel, pinned by version and hash, without its dependencies."""

import hashlib
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from turncredit.errors import InputError


def unpack_wheel(package: str, version: str, sha256: str, folder: Path) -> None:
    requirement = f"{package}=={version}"
    with tempfile.TemporaryDirectory() as downloads:
        # pip, so that the user's index, proxy and cache settings apply.
        options = ["--quiet", "--no-deps", "--only-binary=:all:", "--dest", downloads]
        pip = subprocess.run(
            [sys.executable, "-m", "pip", "download", *options, "--", requirement],
            capture_output=True,
            text=True,
        )
        if pip.returncode:
            cause = (pip.stderr.strip().splitlines() or [f"exit status {pip.returncode}"])[-1]
            raise InputError(f"pip could not download {requirement}: {cause}")
        (wheel,) = Path(downloads).glob("*.whl")
        found = hashlib.sha256(wheel.read_bytes()).hexdigest()
        if found != sha256:
            raise InputError(f"{wheel.name}: its SHA-256 is {found}, but config pins {sha256}")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder)
