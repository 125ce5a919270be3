"""Make an artifact once, from verified inputs, with a record of what made it."""

import shutil
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from turncredit.errors import InputError
from turncredit.store.artifact import Artifact, digest_of, key_of
from turncredit.store.atomic import atomic_folder, scratch_folder, set_aside
from turncredit.store.inventory import made_from, readable_records
from turncredit.store.machine import describe_machine
from turncredit.store.precedence import recalling_first_plan
from turncredit.store.record import (
    RECORD_FILE,
    Record,
    common_lineage,
    damage_in,
    hashes_in,
    record_in,
    versions_in,
    write_record,
)
from turncredit.store.software import require_one_software

_NO_GIT = {"commit": None, "changes": None, "diff_truncated": False}


class Store:
    """Writes artifacts into data/. `run` describes the job, and goes into each record."""

    def __init__(self, run: Mapping[str, Any], git: Mapping[str, Any] = _NO_GIT) -> None:
        self._run, self._git = dict(run), dict(git)
        self._machine = describe_machine(run["device"])
        self._verified: dict[Path, Record] = {}

    def create(
        self,
        artifact: Artifact,
        make: Callable[[Path], None],
        notes: Mapping[str, Any] | None = None,
        again: bool = False,
    ) -> None:
        """Make an artifact: `make` fills its folder, and may add `notes` on the software it used.

        An existing artifact is replaced only with `again`, and only once its successor is whole.
        """
        inputs = {name: self._verify(needed) for name, needed in artifact.inputs.items()}
        lineage = common_lineage(inputs.values())
        started, clock = datetime.now(UTC), time.monotonic()
        with atomic_folder(artifact.path) as folder:
            make(folder)
            files = hashes_in(folder)
            record = Record(
                path=artifact.path.as_posix(),
                key=artifact.key,
                stage=artifact.stage,
                content=digest_of(files),
                files=files,
                settings=dict(artifact.settings),
                code=dict(artifact.code),
                inputs={name: record["path"] for name, record in inputs.items()},
                lineage=lineage,
                started=started.isoformat(timespec="seconds"),
                seconds=round(time.monotonic() - clock, 2),
                run=self._run,
                git=self._git,
                machine=self._machine | dict(notes or {}),
            )
            write_record(recalling_first_plan(record), folder)
            if again and artifact.path.is_dir():
                _make_way(artifact.path, record, folder)

    @contextmanager
    def scratch(self, artifact: Artifact) -> Iterator[Path]:
        """Yield a folder for an artifact's unfinished work, which stays if the job fails."""
        contents = [self._verify(needed)["content"] for needed in artifact.inputs.values()]
        # Work that other libraries began is not resumed, since one artifact would mix the two.
        variant = key_of([sorted(contents), self._machine["packages"]])
        folder = scratch_folder(artifact.path, variant)
        yield folder
        shutil.rmtree(folder, ignore_errors=True)

    def _verify(self, folder: Path) -> Record:
        if folder not in self._verified:
            self._verified[folder] = verified_record(folder)
        return self._verified[folder]


def _make_way(path: Path, successor: Record, made: Path) -> None:
    """Prepare to replace an artifact. If its bytes change, set aside all that rests on it."""
    with suppress(InputError):
        if verified_record(path)["content"] == successor["content"]:
            (made / RECORD_FILE).replace(path / RECORD_FILE)
            return
    # The last made go first, so that a kill leaves none without what it was made from.
    resting = readable_records(made_from([path]))
    for record in sorted(resting, key=lambda record: -len(record["lineage"])):
        if record["lineage"][successor["path"]] != successor["content"]:
            with suppress(FileNotFoundError):  # another job has set it aside
                set_aside(Path(record["path"]))
    set_aside(path)


def verified_record(folder: Path) -> Record:
    """Return an artifact's record, after checking each of its files against the recorded hash."""
    with advising_repair(folder):
        record = record_in(folder)
        if damage := damage_in(folder, record):
            raise InputError(damage[0])
    return record


def verify_with_ancestors(folder: Path) -> None:
    """Check every file that an artifact rests on, and that no two versions are mixed."""
    records = [verified_record(Path(path)) for path in versions_in(verified_record(folder))]
    common_lineage(records)
    require_one_software(records)


def require_one_version(to_make: Collection[Artifact]) -> None:
    """Refuse to make artifacts that would mix two versions of a key, or two sets of libraries."""
    inputs = {path for artifact in to_make for path in artifact.inputs.values()}
    records = []
    for folder in filter(Path.is_dir, sorted(inputs - {artifact.path for artifact in to_make})):
        with advising_repair(folder):
            records.append(record_in(folder))
    common_lineage(records)
    require_one_software(records, to_make)


def repair_advice(folder: Path) -> str:
    """Return a sentence on how to get a damaged artifact back."""
    remake = (
        f"delete {folder} and run the workflow again."
        if folder.exists()
        else "run the workflow again."
    )
    if folder.is_relative_to("data"):
        return f"`turncredit pull` restores it from a snapshot. Without one, {remake}"
    return f"To repair it, {remake}"


@contextmanager
def advising_repair(folder: Path) -> Iterator[None]:
    """Add the remedy to an error about this artifact."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{error}. {repair_advice(folder)}") from error
