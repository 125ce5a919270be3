"""Make an artifact once, from verified inputs, with a record of what made it."""

import hashlib
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from turncredit.errors import InputError
from turncredit.provenance.artifact import Artifact, digest_of
from turncredit.provenance.atomic import atomic_folder
from turncredit.provenance.machine import describe_machine
from turncredit.versioned_json import read_json, to_json

RECORD_FILE = "record.json"
_FORMAT = "record/1"
_REMEDY = "Restore it, or delete {} and run again."


class Store:
    """`run` describes this job, and goes into each record."""

    def __init__(self, run: Mapping[str, Any]) -> None:
        self._run = run
        self._verified: dict[Path, dict[str, Any]] = {}

    def create(self, artifact: Artifact, make: Callable[[Path], None]) -> None:
        inputs = {name: self.verified_record(a.path) for name, a in artifact.inputs.items()}
        lineage = _lineage(inputs)
        started, clock = datetime.now(UTC), time.monotonic()
        with atomic_folder(artifact.path) as folder:
            make(folder)
            files = {
                file.relative_to(folder).as_posix(): _sha256(file)
                for file in sorted(folder.rglob("*"))
                if file.is_file()
            }
            record = {
                "path": artifact.path.as_posix(),
                "key": artifact.key,
                "stage": artifact.stage,
                "content": digest_of(files),
                "files": files,
                "settings": artifact.settings,
                "code": artifact.code,
                "inputs": {name: record["path"] for name, record in inputs.items()},
                "lineage": lineage,
                "started": started.isoformat(timespec="seconds"),
                "seconds": round(time.monotonic() - clock, 2),
                "run": self._run,
                "machine": describe_machine(),
            }
            (folder / RECORD_FILE).write_bytes(to_json(record, _FORMAT))

    def verified_record(self, folder: Path) -> dict[str, Any]:
        """The folder's record, once each of its files is seen to have the recorded hash."""
        if folder not in self._verified:
            try:
                record = read_record(folder / RECORD_FILE)
                for name, sha256 in record["files"].items():
                    if not (folder / name).is_file() or _sha256(folder / name) != sha256:
                        raise InputError(f"{folder / name}: missing, or changed since it was made")
            except InputError as error:
                raise InputError(f"{error}. {_REMEDY.format(folder)}") from error
            self._verified[folder] = record | {"path": folder.as_posix()}
        return self._verified[folder]


def read_record(path: Path) -> dict[str, Any]:
    return read_json(path, _FORMAT)


def _lineage(inputs: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    """The content hash of every ancestor.

    One key can give other bytes on another machine, and results from the two must never mix.
    """
    lineage: dict[str, str] = {}
    first_user: dict[str, str] = {}
    for record in inputs.values():
        for path, content in {**record["lineage"], record["path"]: record["content"]}.items():
            first_user.setdefault(path, record["path"])
            if lineage.setdefault(path, content) != content:
                raise InputError(
                    f"{path}: {first_user[path]} and {record['path']} rest on different versions "
                    "of it. Delete what was made from the older one, and run again."
                )
    return dict(sorted(lineage.items()))


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
