"""The record.json in each cached output folder: what made its files, and their hashes.

The same settings can give other bytes on another machine, and the two builds must never mix.
"""

import hashlib
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from turncredit.errors import InputError
from turncredit.formats import read_json, to_json
from turncredit.store.artifact import digest_of

RECORD_FILE = "record.json"
_FORMAT = "record/2"
_EARLIER = ["record/1"]  # holds its own diff, as `git.diff`


class Record(TypedDict):
    """The record.json of a cached output folder: its files' hashes, and what made them."""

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
    git: dict[str, Any]  # `commit`, and `changes`: the artifact that holds the diff from it
    machine: dict[str, Any]
    adopted: NotRequired[dict[str, Any]]  # if an earlier release moved it to a new key


def write_record(record: Record, folder: Path) -> None:
    """Write record.json into the output folder that it describes, with a checksum of itself."""
    sealed = {**record, "checksum": digest_of(record)}
    (folder / RECORD_FILE).write_bytes(to_json(sealed, _FORMAT))


def read_record(path: Path) -> Record:
    """Read a record.json, which says what made an output. A wrong checksum is an InputError."""
    record = read_json(path, _FORMAT, _EARLIER)
    checksum = record.pop("checksum", None)
    try:
        intact = checksum == digest_of(record)
    except ValueError:  # NaN, which no record holds
        intact = False
    if not intact:
        raise InputError(f"{path}: changed since it was made")
    return cast(Record, record)


def record_in(folder: Path) -> Record:
    """Read an output folder's record.json, and refuse one that was made for another folder."""
    record = read_record(folder / RECORD_FILE)
    if record["path"] != folder.as_posix():
        raise InputError(f"{folder}: holds the artifact that was made as {record['path']}")
    return record


def damage_in(folder: Path, record: Record) -> list[str]:
    """Return a message for each file listed in `record` that is lost or changed in `folder`."""
    found = (damage_to(folder / name, sha256) for name, sha256 in record["files"].items())
    return [damage for damage in found if damage]


def damage_to(file: Path, sha256: str) -> str | None:
    """Return a message if the file is missing or lacks this hash, and None if it is sound."""
    try:
        return None if sha256_of(file) == sha256 else f"{file}: changed since it was made"
    except FileNotFoundError:
        return f"{file}: missing"
    except OSError as error:
        return f"{file}: {error.strerror}"


def hashes_in(folder: Path) -> dict[str, str]:
    """Return the SHA-256 of every file under a folder, by its name there."""
    files = (file for file in sorted(folder.rglob("*")) if file.is_file())
    return {file.relative_to(folder).as_posix(): sha256_of(file) for file in files}


def sha256_of(file: Path) -> str:
    """Return the SHA-256 of a file's bytes."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def versions_in(record: Record) -> dict[str, str]:
    """Map the path of an output, and of every output that it was made from, to its content hash."""
    return {**record["lineage"], record["path"]: record["content"]}


def disagreements(record: Record, versions: Mapping[str, str]) -> list[str]:
    """Return the paths at which an output, or anything it was made from, differs from `versions`.

    `record` is the output's record.json, and `versions` maps paths to the expected content hashes.
    A path that `versions` lacks is not reported.
    """
    used = versions_in(record)
    return [path for path, content in used.items() if versions.get(path, content) != content]


def common_lineage(records: Collection[Record]) -> dict[str, str]:
    """Map the paths of these outputs, and of all that they were made from, to content hashes.

    Raises InputError if one path has two hashes, since two builds would then be mixed.
    """
    versions: dict[str, str] = {}
    for record in records:
        if disagreements(record, versions):
            raise InputError(_describe_mixture(records))
        versions |= versions_in(record)
    return dict(sorted(versions.items()))


def _describe_mixture(given: Collection[Record]) -> str:
    """Word the error for outputs that were made from two different builds of one input.

    The message ends in the command that removes the outputs of the old build.
    """
    ancestors = {Path(path) for record in given for path in record["lineage"]}
    present = [record_in(folder) for folder in sorted(ancestors) if folder.is_dir()]
    records = {record["path"]: record for record in (*present, *given)}
    versions = {path: record["content"] for path, record in records.items()}
    for record in records.values():
        versions = record["lineage"] | versions
    others = {path for path, record in records.items() if disagreements(record, versions)}
    first = sorted(path for path in others if others.isdisjoint(records[path]["lineage"]))
    return (
        f"{disagreements(records[first[0]], versions)[0]}: was rebuilt with different contents, "
        f"and {len(others)} outputs were made from the old copy. Results from two versions "
        "are never mixed. Remove them with this command, and run again:\n"
        + shlex.join(["turncredit", "discard", *first])
    )
