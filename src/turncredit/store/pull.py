"""Restore cached outputs to data/ from the DVC snapshot, and lose nothing that is there."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from turncredit.errors import InputError
from turncredit.store.atomic import atomic_folder, set_aside
from turncredit.store.dvc import POINTER, cached_snapshot, default_remote, run_dvc
from turncredit.store.inventory import DATA, artifacts_under, readable_records
from turncredit.store.making import verified_record
from turncredit.store.record import (
    RECORD_FILE,
    Record,
    damage_to,
    disagreements,
    read_record,
    versions_in,
)


@dataclass
class Pulled:
    """What `turncredit pull` did with each of the output folders in the DVC snapshot."""

    added: list[Path] = field(default_factory=list)
    repaired: list[Path] = field(default_factory=list)
    present: list[Path] = field(default_factory=list)
    conflicting: list[Path] = field(default_factory=list)  # rest on other bytes than ours
    contested: set[str] = field(default_factory=set)  # our first artifacts with other bytes
    fetch_failure: str | None = None
    unavailable: list[str] = field(default_factory=list)  # with the cause


def pull_snapshot() -> Pulled:
    """Copy into data/ the folders of the DVC snapshot that are missing or damaged there.

    Nothing that is intact is overwritten. Returns what became of each folder.
    """
    pulled, remote = Pulled(), default_remote()
    try:
        if remote:
            run_dvc("fetch", str(POINTER))
    except InputError as error:
        pulled.fetch_failure = str(error)  # whatever did arrive is still worth having
    snapshot = cached_snapshot(ask_remote=remote is not None)
    if not snapshot:
        raise InputError(
            f"{POINTER}: its snapshot is not in DVC's cache, and "
            + (f"the remote {remote} lacks it. " if remote else "no default remote is set. ")
            + "Name one that has it with `dvc remote add --default NAME URL`, or run the workflow, "
            "which needs none."
        )
    ours: dict[str, str] = {}
    for record in readable_records(artifacts_under(DATA)):
        ours |= versions_in(record)

    for folder, files in snapshot.items():
        try:
            _take(folder, files, ours, pulled).append(folder)
        except InputError as error:
            pulled.unavailable.append(f"{folder} ({error})")
    return pulled


def recoverable(folders: Sequence[Path]) -> int:
    """Count the output folders among these that the DVC snapshot has, with the same content."""
    count = 0
    with suppress(InputError):
        snapshot = cached_snapshot() or {}
        for record in readable_records(list(folders)):
            saved = snapshot.get(Path(record["path"]), {}).get(RECORD_FILE)
            with suppress(InputError):
                count += saved is not None and read_record(saved)["content"] == record["content"]
    return count


def _take(
    folder: Path, files: Mapping[str, Path], ours: Mapping[str, str], pulled: Pulled
) -> list[Path]:
    """Restore one output folder from its `files` in DVC's cache, if it is missing or damaged.

    It is skipped if it, or an output that it was made from, differs from our local version. `ours`
    maps local paths to content hashes. Returns the list for this outcome, such as `pulled.added`.
    """
    if RECORD_FILE not in files:
        raise InputError("it was snapshotted without its record")
    record = read_record(files[RECORD_FILE])
    if contested := disagreements(record, ours):
        if contested == [record["path"]]:
            pulled.contested.add(record["path"])
        return pulled.conflicting
    if not folder.exists():
        _copy(record, files, folder)
        return pulled.added
    try:
        verified_record(folder)
    except InputError:
        _copy(record, files, folder)
        return pulled.repaired
    return pulled.present


def _copy(record: Record, files: Mapping[str, Path], folder: Path) -> None:
    for name, sha256 in record["files"].items():
        if damage := damage_to(files[name], sha256) if name in files else f"it lacks {name}":
            raise InputError(damage)
    with atomic_folder(folder) as out:
        for name, cached in files.items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(cached, out / name)
        if folder.exists():
            set_aside(folder)  # until the next prune
