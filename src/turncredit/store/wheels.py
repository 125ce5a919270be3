"""Fetch a benchmark's wheel, pinned by version and hash, without its dependencies."""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from platformdirs import user_cache_path

from turncredit.benchmarks.catalogue import pinned_wheel
from turncredit.errors import InputError
from turncredit.store.atomic import atomic_folder
from turncredit.store.downloads import is_offline
from turncredit.store.record import sha256_of


def unpack_wheel(package: str, version: str, sha256: str, folder: Path) -> None:
    """Download the wheel with pip, check its hash, and unpack it."""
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
        found = sha256_of(wheel)
        if found != sha256:
            raise InputError(f"{wheel.name}: its SHA-256 is {found}, but config pins {sha256}")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder)


def benchmark_for_command(name: str) -> Path:
    """Return a benchmark's folder in the user's cache, downloading it unless we are offline."""
    if is_offline() and not (folder := _cache_folder(name)).is_dir():
        raise InputError(
            f"{folder}: not there, and TURNCREDIT_OFFLINE forbids the download. Run once without "
            "that variable, or set TURNCREDIT_CACHE to a cache that has it"
        )
    return cached_benchmark(name)


def _cache_folder(name: str) -> Path:
    wheel = pinned_wheel(name)
    cache = Path(os.environ.get("TURNCREDIT_CACHE") or user_cache_path("turncredit"))
    return cache / f"{wheel.package}-{wheel.version}"


def cached_benchmark(name: str) -> Path:
    """Return a benchmark's unpacked wheel in the user's cache folder. It is downloaded once."""
    wheel, folder = pinned_wheel(name), _cache_folder(name)
    cache = folder.parent
    if not folder.is_dir():
        print(f"Fetching {wheel.package} {wheel.version} into {cache}, once.", file=sys.stderr)
        try:
            with atomic_folder(folder) as partial:
                unpack_wheel(**dict(wheel), folder=partial)
        except OSError as error:
            raise InputError(f"{cache}: {error.strerror}. Set TURNCREDIT_CACHE") from error
    return folder
