"""Safe writing: one writer at a time, and files and folders that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from turncredit.errors import InputError

PARTIAL_PREFIX = ".partial-"
# Locks, the latest plan and remembered hashes. Deleting it loses no result.
STATE = Path(".snakemake", "turncredit")
# Beside what it guards, since people delete .snakemake/. DVC ignores files with this prefix.
_LOCK = Path("data", f"{PARTIAL_PREFIX}lock")


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that it is either as it was or whole, even after a crash."""
    partial = _partial_name(path)
    try:
        partial.write_bytes(content)
        _flush(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder to fill, and then rename it to `path`, unless that exists by now."""
    partial = _partial_name(path)
    partial.mkdir()
    try:
        yield partial
        for file in partial.rglob("*"):
            if file.is_file():
                _flush(file)
        try:
            partial.rename(path)
        except OSError:
            if not path.is_dir():
                raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def set_aside(path: Path) -> Path:
    """Rename a file or folder to a hidden name in one step, and return its new path."""
    return path.rename(_partial_name(path))


def scratch_folder(artifact: Path, variant: str) -> Path:
    """Return the hidden folder that keeps unfinished work on the output folder `artifact`.

    A later run resumes that work if it has the same `variant`, a hash of the inputs' contents and
    the libraries' versions.
    """
    return artifact.with_name(f"{PARTIAL_PREFIX}{variant}-{artifact.name}")


def scratch_key(leftover: Path) -> str | None:
    """Return the cache key of the output whose unfinished work this folder keeps.

    The result is None for any other half-written file or folder, which no job can resume.
    """
    variant, _, key = leftover.name.removeprefix(PARTIAL_PREFIX).rpartition("-")
    return key if variant else None


def _partial_name(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f"{PARTIAL_PREFIX}{uuid.uuid4().hex}")


def _flush(file: Path) -> None:
    with file.open("rb+") as stream:
        os.fsync(stream.fileno())


@contextmanager
def sole_writer() -> Iterator[None]:
    """Hold the lock that lets one run or command at a time write to data/.

    Raises InputError if another holds it. The system frees it when its holder dies.
    """
    try:
        held = FileLock(_LOCK, blocking=False).acquire()
    except Timeout:
        raise InputError(
            f"{_LOCK.parent}/: another run or command is at work here. Wait for it to end."
        ) from None
    with held:
        yield
