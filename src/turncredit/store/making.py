"""Make a cached output folder from verified inputs, with a record.json of what made it."""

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
    """Writes cached output folders into data/, each with a record.json of what made it.

    `run` describes the job and `git` the checkout. Both go into every record.
    """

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
        """Make the cached folder that `artifact` describes, by calling `make` on an empty folder.

        `notes`, which `make` may add to, are recorded with the machine's description. An existing
        folder is replaced only with `again`, and only once its successor is whole.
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
        """Yield a folder for the unfinished work on an output. It is kept only if the job fails."""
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
    """Prepare for the new folder `made` to replace the cached output at `path`.

    If their files are equal, only record.json is replaced. Otherwise the old folder is renamed out
    of the way, with every output that was made from it.
    """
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
    """Return an output folder's record.json, after checking its files against the hashes there."""
    with advising_repair(folder):
        record = record_in(folder)
        if damage := damage_in(folder, record):
            raise InputError(damage[0])
    return record


def verify_with_ancestors(folder: Path) -> None:
    """Check the file hashes of an output folder, and of every output that it was made from.

    Also refuses a mixture of two builds of one input, or of two versions of the libraries.
    """
    records = [verified_record(Path(path)) for path in versions_in(verified_record(folder))]
    common_lineage(records)
    require_one_software(records)


def require_one_version(to_make: Collection[Artifact]) -> None:
    """Refuse to make these outputs if their inputs come from two different builds of one folder.

    Also refuses if one seed's policies would be sampled or trained with different libraries.
    """
    inputs = {path for artifact in to_make for path in artifact.inputs.values()}
    records = []
    for folder in filter(Path.is_dir, sorted(inputs - {artifact.path for artifact in to_make})):
        with advising_repair(folder):
            records.append(record_in(folder))
    common_lineage(records)
    require_one_software(records, to_make)


def repair_advice(folder: Path) -> str:
    """Return a sentence that tells the user how to get a damaged output folder back."""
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
    """Add advice on how to restore this output folder to any InputError raised in the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{error}. {repair_advice(folder)}") from error
