"""One key can give other bytes on another machine, and results from the two must never mix."""

import shlex
from collections.abc import Collection, Mapping
from pathlib import Path

from turncredit.errors import InputError
from turncredit.provenance.record import Record, record_in


def versions_in(record: Record) -> dict[str, str]:
    """The content hash of the artifact and of each of its ancestors, by path."""
    return {**record["lineage"], record["path"]: record["content"]}


def disagreements(record: Record, versions: Mapping[str, str]) -> list[str]:
    own = versions_in(record)
    return [path for path, content in own.items() if versions.get(path, content) != content]


def common_lineage(records: Collection[Record]) -> dict[str, str]:
    """All the records' versions, which must agree."""
    versions: dict[str, str] = {}
    for record in records:
        if disagreements(record, versions):
            raise InputError(_describe_mixture(records))
        versions |= versions_in(record)
    return dict(sorted(versions.items()))


def _describe_mixture(given: Collection[Record]) -> str:
    """Take the side of what is on disk, and name the first artifacts made from something else."""
    ancestors = {Path(path) for record in given for path in record["lineage"]}
    present = [record_in(folder) for folder in sorted(ancestors) if folder.is_dir()]
    records = {record["path"]: record for record in (*present, *given)}
    versions = {path: record["content"] for path, record in records.items()}
    for record in records.values():
        versions = record["lineage"] | versions
    others = {path for path, record in records.items() if disagreements(record, versions)}
    first = sorted(path for path in others if others.isdisjoint(records[path]["lineage"]))
    return (
        f"{disagreements(records[first[0]], versions)[0]}: this key has two versions, and "
        f"{len(others)} artifacts rest on the one that is not here. Results from different "
        "versions are never mixed. Remove them with this command, and run again:\n"
        + shlex.join(["turncredit", "discard", *first])
    )
