"""The record beside an artifact's files: what made them, and their hashes."""

import hashlib
from pathlib import Path
from typing import Any, TypedDict, cast

from turncredit.errors import InputError
from turncredit.provenance.artifact import digest_of
from turncredit.versioned_json import read_json, to_json

RECORD_FILE = "record.json"
_FORMAT = "record/1"


class Record(TypedDict):
    path: str  # relative to the project
    key: str
    stage: str
    content: str  # one hash of `files`
    files: dict[str, str]  # name → SHA-256
    settings: dict[str, Any]
    code: dict[str, str]  # module → digest
    inputs: dict[str, str]  # name → path
    lineage: dict[str, str]  # every ancestor's path → content
    started: str
    seconds: float
    run: dict[str, Any]
    git: dict[str, Any]
    machine: dict[str, Any]


def write_record(record: Record, folder: Path) -> None:
    sealed = {**record, "checksum": digest_of(record)}
    (folder / RECORD_FILE).write_bytes(to_json(sealed, _FORMAT))


def read_record(path: Path) -> Record:
    record = read_json(path, _FORMAT)
    checksum = record.pop("checksum", None)
    try:
        intact = checksum == digest_of(record)
    except ValueError:  # NaN, which no record holds
        intact = False
    if not intact:
        raise InputError(f"{path}: changed since it was made")
    return cast(Record, record)


def record_in(folder: Path) -> Record:
    record = read_record(folder / RECORD_FILE)
    if record["path"] != folder.as_posix():
        raise InputError(f"{folder}: holds the artifact that was made as {record['path']}")
    return record


def damage_in(folder: Path, record: Record) -> list[str]:
    """A message for each of the record's files that `folder` does not hold as it was made."""
    found = (damage_to(folder / name, sha256) for name, sha256 in record["files"].items())
    return [damage for damage in found if damage]


def damage_to(file: Path, sha256: str) -> str | None:
    try:
        return None if sha256_of(file) == sha256 else f"{file}: changed since it was made"
    except FileNotFoundError:
        return f"{file}: missing"
    except OSError as error:
        return f"{file}: {error.strerror}"


def sha256_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
