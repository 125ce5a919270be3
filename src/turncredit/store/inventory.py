"""List the cached output folders (artifacts) in data/, and the records of what made them."""

import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from turncredit.errors import InputError
from turncredit.store.atomic import PARTIAL_PREFIX, scratch_key
from turncredit.store.record import RECORD_FILE, Record, read_record, record_in

DATA = Path("data")
RESULTS = Path("results")
REFERENCE = RESULTS / "reference"

_KEYED = re.compile(r".+-[0-9a-f]{16}")


def reference_of(scale: str) -> Path:
    """Return the folder of the committed results for a scale (a preset such as `laptop`).

    That is results/reference/SCALE/ if it exists, and otherwise results/reference/.
    """
    return REFERENCE / scale if (REFERENCE / scale).is_dir() else REFERENCE


def has_key(name: str) -> bool:
    """Return whether a name ends in a dash and 16 hex digits, as a cached output's does."""
    return _KEYED.fullmatch(name) is not None


def without_key(path: str) -> str:
    """Strip the final `-<hash>` from a cached output's path, leaving what its versions share."""
    return path.rpartition("-")[0]


def short_name(path: str) -> str:
    """Strip `data/SCALE/` from a cached output's path, leaving `train/uniform/seed1-<hash>`."""
    return "/".join(Path(path).parts[2:]) if Path(path).is_relative_to(DATA) else path


def rule_of(artifact: Path) -> str:
    """Return the kind of a cached output: `train` for data/SCALE/train/..., and so on.

    A download, which lies outside data/, is of the kind `setup`.
    """
    return artifact.parts[2] if artifact.is_relative_to(DATA) else "setup"


def holds_episodes(path: str) -> bool:
    """Return whether the cached output at this path is of a kind that stores episodes."""
    return short_name(path).startswith(("rollouts/", "evaluate/", "references/", "screen/"))


def artifacts_under(path: Path) -> list[Path]:
    """Return the finished artifacts (cached output folders) at or under a path."""
    return [found for found in _walk(path) if not found.name.startswith(PARTIAL_PREFIX)]


def leftovers_under(path: Path) -> list[Path]:
    """Return the unfinished files and folders that interrupted jobs have left under a folder."""
    return [found for found in _walk(path) if found.name.startswith(PARTIAL_PREFIX)]


def remove_leftovers(path: Path) -> None:
    """Delete the half-written files of killed jobs. Work that a job can resume stays."""
    for leftover in leftovers_under(path):
        if scratch_key(leftover) is None and leftover.is_dir():
            shutil.rmtree(leftover)


def readable_records(folders: list[Path]) -> Iterator[Record]:
    """Yield the record.json of each of these output folders, unless it is missing or damaged."""
    for folder in folders:
        with suppress(InputError):
            yield record_in(folder)


def record_copy(folder: Path, summary: str) -> Path:
    """Return the path of the file that says what made a set of tables in a results `folder`.

    `summary` names the set. For `curves`, the path is `folder/curves.record.json`.
    """
    return folder / f"{summary}.{RECORD_FILE}"


def published_records(*folders: Path, target: str = "*") -> Iterator[Record]:
    """Yield the copies of record.json in these folders, which say what made the tables there.

    `target` selects one set of result files, such as `curves`. Damaged copies are passed over.
    """
    for folder in folders:
        for copy in sorted(folder.glob(f"{target}.{RECORD_FILE}")):
            with suppress(InputError):
                yield read_record(copy)


def versions_at(stem: Path) -> list[Record]:
    """Return the record.json of every cached folder named `<stem>-<hash>`, newest first."""
    records = readable_records(sorted(stem.parent.glob(f"{stem.name}-{'?' * 16}")))
    return sorted(records, key=lambda r: r.get("adopted", r)["started"], reverse=True)


def made_from(folders: Collection[Path]) -> list[Path]:
    """Return every output folder in data/ that was made from these, directly or through others."""
    named = {folder.as_posix() for folder in folders}
    records = readable_records(artifacts_under(DATA))
    return [Path(record["path"]) for record in records if not named.isdisjoint(record["lineage"])]


def _walk(path: Path) -> Iterator[Path]:
    if path.name.startswith(PARTIAL_PREFIX) or (has_key(path.name) and path.is_dir()):
        yield path
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            yield from _walk(child)
