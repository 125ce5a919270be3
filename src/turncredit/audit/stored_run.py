"""Read the cached outputs that a results table was made from, in data/ or in an archive.

The archive is that of a reference run: the results that are committed in results/reference/.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from turncredit.credit.assign import Credit
from turncredit.credit.storage import CREDIT_FILE, read_credit
from turncredit.episodes.first_error import BASE_EPISODES_FILE
from turncredit.episodes.record import Episode
from turncredit.episodes.storage import EPISODES_FILE, read_episodes
from turncredit.errors import InputError
from turncredit.results.reference import INDEX_FILE, is_in_reference, unpack_reference
from turncredit.results.target import target_names
from turncredit.settings.evaluations import BASE
from turncredit.store.inventory import record_copy, short_name, without_key
from turncredit.store.making import repair_advice
from turncredit.store.record import RECORD_FILE, Record, damage_to, read_record, versions_in
from turncredit.wording import listed

HOW_TO_GET_THE_REST = "`turncredit pull` restores the rest from a snapshot, or run the workflow."


class Failure(InputError):
    """A failed check, with its remedy. `audit` lists these, and other commands end at the first."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(f"{problem}. {remedy}")
        self.problem, self.remedy = problem, remedy


@dataclass(frozen=True)
class StoredRun:
    """A results table with its record.json, to read the episodes and other outputs behind it.

    Outputs are named by their paths in data/. Every file is checked against its hash.
    """

    table: Path
    record: Record
    scratch: Path  # an empty folder, in which a reference run's archive is unpacked

    @property
    def is_reference(self) -> bool:
        """Whether the table is one of the results committed in results/reference/."""
        return (self.table.parent / INDEX_FILE).exists()

    @cached_property
    def archive(self) -> Path:
        """The folder of the committed results' unpacked archive. For other tables it is empty."""
        if self.is_reference:
            try:
                unpack_reference(self.table.parent, self.scratch, self.versions)
            except InputError as error:
                raise Failure(str(error), restore_advice(self.table)) from error
        return self.scratch

    @cached_property
    def versions(self) -> dict[str, str]:
        """The content hash of every cached output that the table was made from, by its path."""
        return versions_in(self.record)

    def folder_of(self, path: str) -> Path:
        """Return where to read a cached output: at `path`, or in the committed results' archive.

        The archive is used if the local folder is missing or has other bytes, as another processor
        makes.
        """
        is_here = Path(path).is_dir() and self._made_for_table(_read_record_in(Path(path)), path)
        return self.archive / path if self.is_reference and not is_here else Path(path)

    def record_of(self, path: str) -> Record:
        """Read a cached output's record.json, and check that the table used that very version."""
        record = _read_record_in(self.folder_of(path))
        if not self._made_for_table(record, path):
            problem = f"{path}: another version than the one that the table was made from"
            raise Failure(problem, "Run the workflow, which says what to do.")
        return record

    def leaves_out(self, path: str, name: str = EPISODES_FILE) -> bool:
        """Whether the table is a committed one whose archive lacks an output's file `name`."""
        return self.is_reference and not (self.folder_of(path) / name).is_file()

    def episodes(self, path: str) -> list[Episode]:
        """Read the episodes of a training batch or of an evaluation."""
        if not self.leaves_out(path):
            return read_episodes(self._checked_file(path, EPISODES_FILE))
        is_base = short_name(path).startswith(f"evaluate/{BASE}/")
        if not (is_base and BASE_EPISODES_FILE in self.record["files"]):
            raise self.no_episodes_error(path)
        self.require_intact([BASE_EPISODES_FILE])
        seed = self.record_of(path)["settings"]["seed"]
        all_seeds = read_episodes(self.table.with_name(BASE_EPISODES_FILE))
        return [episode for episode in all_seeds if episode.seed == seed]

    def credit(self, path: str) -> list[Credit]:
        """Read one arm's advantages on a training batch, with one entry for each episode."""
        return read_credit(self._checked_file(path, CREDIT_FILE))

    def no_episodes_error(self, wanted: str) -> InputError:
        """Build the error for episodes that committed results lack. It lists the kept ones."""
        kept = {
            without_key(short_name(path)) for path in self.versions if not self.leaves_out(path)
        }
        if BASE_EPISODES_FILE in self.record["files"]:
            kept.add(f"evaluate/{BASE}/seedN")
        return InputError(
            f"{self.table}: keeps no episodes of {wanted}; for `turncredit episode` it has "
            f"{listed(sorted(kept, reverse=True), 12) or 'none'}. {HOW_TO_GET_THE_REST}"
        )

    def require_intact(self, names: Iterable[str] | None = None) -> None:
        """Raise a `Failure` if one of these result files, beside the table, was changed or lost.

        By default all the files that were made with the table are checked. Committed results may
        lack the largest.
        """
        for name in names or self.record["files"]:
            file = self.table.with_name(name)
            is_needed = names or not self.is_reference or is_in_reference(name) or file.exists()
            if is_needed and (damage := damage_to(file, self.record["files"][name])):
                raise Failure(damage, restore_advice(file))

    def _made_for_table(self, record: Record, path: str) -> bool:
        return record["path"] == path and versions_in(record).items() <= self.versions.items()

    def _checked_file(self, path: str, name: str) -> Path:
        file = self.folder_of(path) / name
        if damage := damage_to(file, self.record_of(path)["files"][name]):
            raise Failure(damage, repair_advice(Path(path)))
        return file


def open_run(table: Path, scratch: Path) -> StoredRun:
    """Open a result file for auditing, by finding the record.json beside it that lists it.

    `scratch` is an empty folder, in which the archive of committed results can be unpacked.
    """
    if table.is_dir():
        raise InputError(f"{table}: a folder. Name a table, such as {table / 'table2.csv'}")
    copies = [record_copy(table.parent, target) for target in target_names()]
    unreadable = []
    for file in filter(Path.is_file, [*copies, table.with_name(RECORD_FILE)]):
        try:
            record = read_record(file)
        except InputError as error:
            unreadable.append(Failure(str(error), restore_advice(file)))
            continue
        if table.name in record["files"] and record["stage"] in target_names():
            return StoredRun(table, record, scratch)
    if unreadable:
        raise unreadable[0]
    if not table.is_file():
        raise InputError(f"{table}: no such file. `snakemake --cores all` builds the tables.")
    raise InputError(f"{table}: not a table of this workflow, since no record beside it lists it")


def restore_advice(file: Path) -> str:
    """Say how to get back a file of results that was changed or lost."""
    if (file.parent / INDEX_FILE).exists():
        return f"`git restore {file.parent}` brings back the committed reference."
    return f"Delete it, and run `snakemake --cores 1 {file}` with the run's --config."


def _read_record_in(folder: Path) -> Record:
    if not folder.is_dir():
        raise Failure(f"{folder}: missing", repair_advice(folder))
    try:
        return read_record(folder / RECORD_FILE)
    except InputError as error:
        raise Failure(str(error), repair_advice(folder)) from error
