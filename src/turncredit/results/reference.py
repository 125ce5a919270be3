"""Pack and unpack the reference run: the results that are committed in results/reference/.

The folder holds a run's tables, and an archive with enough to audit them without data/.
"""

import io
import json
import shlex
import shutil
import tarfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from turncredit.credit.profile import PROFILE_FILE
from turncredit.credit.storage import CREDIT_FILE
from turncredit.density.storage import MEASURES_FILE
from turncredit.episodes.first_error import FIRST_ERRORS_FILE
from turncredit.episodes.mistakes import MISTAKES_FILE
from turncredit.episodes.storage import EPISODES_FILE
from turncredit.errors import InputError
from turncredit.formats import read_json, to_json
from turncredit.results.csv_file import per_seed, read_table, where
from turncredit.results.experiment import task_scores_in
from turncredit.results.rows import DETAILS
from turncredit.results.sweeps import SWEEP_FILE
from turncredit.results.target import holds_task_scores, target_named
from turncredit.results.vd import VD_FILE
from turncredit.statistics.fidelity import GRADIENT_FILE
from turncredit.store.atomic import atomic_folder, set_aside
from turncredit.store.dvc import snapshot_id
from turncredit.store.inventory import DATA, readable_records, record_copy, reference_of
from turncredit.store.record import RECORD_FILE, damage_to, record_in, sha256_of, versions_in
from turncredit.store.snapshot import taking_snapshot
from turncredit.store.uncommitted import is_dirty
from turncredit.training.diagnostics import DIAGNOSTICS_FILE, HISTORY_FILE, KEPT_FILE
from turncredit.wording import counted

INDEX_FILE = "reference.json"
ARCHIVE_FILE = "artifacts.tar.xz"
SCORES_FILE = "task_scores.json"  # stands in for an evaluation's episodes
SMALL_FILES = (
    DIAGNOSTICS_FILE,
    HISTORY_FILE,
    KEPT_FILE,
    MEASURES_FILE,
    VD_FILE,
    SWEEP_FILE,
    PROFILE_FILE,
    GRADIENT_FILE,
    FIRST_ERRORS_FILE,
    MISTAKES_FILE,
)

_EPISODE_BYTES = 4_000_000
_FORMAT = "reference/2"
# Thousands of records are nearly alike, which only a solid archive makes use of.
_ARCHIVES = {_FORMAT: ARCHIVE_FILE, "reference/1": "artifacts.zip"}


def is_in_reference(name: str) -> bool:
    """Whether a result file of this name is committed in results/reference/.

    The large files of per-task scores are not, since the archive there has those scores.
    """
    return not holds_task_scores(name)


def write_reference(folders: Sequence[Path]) -> Path:
    """Replace the results committed in results/reference/ with the files in these output folders.

    Also writes the archive that an audit needs. Returns the folder that was written.
    """
    folder = reference_of(record_in(folders[0])["settings"]["scale"])
    with atomic_folder(folder) as out:
        for other_scale in filter(Path.is_dir, folder.glob("[!.]*")):
            shutil.copytree(other_scale, out / other_scale.name)
        members: dict[str, bytes] = {}
        for made in folders:
            record = record_in(made)
            for name in filter(is_in_reference, record["files"]):
                shutil.copyfile(made / name, out / name)
            shutil.copyfile(made / RECORD_FILE, record_copy(out, record["stage"]))
            members.update(_kept_of(made))
            members.update(_episodes_of(made) if record["stage"] == "tables" else ())
        write_archive(out, members, snapshot_id())
        if folder.exists():
            shutil.rmtree(set_aside(folder))
    return folder


def write_archive(folder: Path, members: Mapping[str, bytes], snapshot: str | None) -> None:
    """Pack `members` (bytes by path) into a tar.xz in `folder`, and note its hash in an index."""
    with tarfile.open(folder / ARCHIVE_FILE, "w:xz") as archive:
        for name, content in sorted(members.items()):
            entry = tarfile.TarInfo(name)  # with no date, so one run gives one archive
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    index = {"snapshot": snapshot, "archive_sha256": sha256_of(folder / ARCHIVE_FILE)}
    (folder / INDEX_FILE).write_bytes(to_json(index, _FORMAT))


def unpack_reference(folder: Path, scratch: Path, wanted: Collection[str]) -> None:
    """Unpack the `wanted` output folders, and any git diff, from committed results' archive.

    `folder` holds the archive, whose hash is checked. The files go into `scratch`.
    """
    format = next((f for f, name in _ARCHIVES.items() if (folder / name).exists()), _FORMAT)
    index, archive = read_json(folder / INDEX_FILE, format), folder / _ARCHIVES[format]
    if damage := damage_to(archive, str(index.get("archive_sha256"))):
        raise InputError(f"{damage}, according to {INDEX_FILE}")
    if format == _FORMAT:
        with tarfile.open(archive) as files:
            for entry in files:
                artifact = entry.name.rpartition("/")[0]
                if artifact in wanted or "/changes/" in artifact:
                    files.extract(entry, scratch, set_attrs=False, filter="data")
    else:
        shutil.unpack_archive(archive, scratch)


def _kept_of(made: Path) -> Iterator[tuple[str, bytes]]:
    record = record_in(made)
    for path in versions_in(record):
        for name in (RECORD_FILE, *SMALL_FILES):
            if Path(path, name).is_file():
                yield f"{path}/{name}", Path(path, name).read_bytes()
    for name, path in record["inputs"].items():
        if name.startswith("evaluate/"):
            yield f"{path}/{SCORES_FILE}", json.dumps(task_scores_in(Path(path))).encode()


def _episodes_of(tables: Path) -> dict[str, bytes]:
    """Pick example episode files to commit with the main results, and return their bytes by path.

    For each comparison of two arms in Table 2, it takes the files of the most typical seed: the one
    whose score gap is nearest the mean. Files that would pass a total size limit are left out.
    """
    record, target, kept = record_in(tables), target_named("tables"), dict[str, bytes]()
    settings, inputs = target.settings(**record["settings"]), record["inputs"]
    for cells in where(read_table(tables / DETAILS), section="rows"):
        provenance, gaps = target.provenance("table2_details", cells, settings), per_seed(cells)
        if not (provenance.is_contrast and len(gaps) == len(provenance.seeds)):
            continue
        misses = [abs(gap - float(cells["estimate"])) for gap in gaps]
        seed, files = provenance.seeds[misses.index(min(misses))], []
        for arm in provenance.arms:
            files.append(f"{inputs[provenance.input_name(arm, seed)]}/{EPISODES_FILE}")
            if update := inputs.get(f"train/{provenance.experiment}/{arm}/{seed}"):
                read = record_in(Path(update))["inputs"]
                files += [f"{read['rollouts']}/{EPISODES_FILE}", f"{read['credit']}/{CREDIT_FILE}"]
        more = kept | {file: Path(file).read_bytes() for file in files}
        kept = more if sum(map(len, more.values())) <= _EPISODE_BYTES else kept
    return kept


def make_reference(folders: Sequence[Path]) -> None:
    """Snapshot data/ with DVC, and copy these folders' result files to results/reference/."""
    _require_committed(folders)
    with taking_snapshot(folders):
        written = write_reference(folders)
    print(f"{written}/ now holds that run. Commit it too.", flush=True)


def _require_committed(folders: Sequence[Path]) -> None:
    """Raise InputError if the results in these folders rest on outputs of uncommitted changes.

    Downloaded inputs are not checked, since their hashes already pin them.
    """
    paths = {Path(path) for made in folders for path in versions_in(record_in(made))}
    records = readable_records(sorted(path for path in paths if path.is_relative_to(DATA)))
    dirty = {record["path"]: record for record in records if is_dirty(record)}
    if first := [path for path in dirty if dirty.keys().isdisjoint(dirty[path]["lineage"])]:
        raise InputError(
            f"{first[0]}: a reference is the record of a commit, and "
            f"{counted(len(dirty), 'artifact')} of this run had uncommitted changes. Commit the "
            "study, remove them with this command, and run again:\n"
            + shlex.join(["turncredit", "discard", *first])
        )
