"""The folders under runs/. Each is a rule's output, and holds symlinks to the cache in data/."""

import os
import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from turncredit.errors import InputError
from turncredit.store.artifact import key_of
from turncredit.store.atomic import STATE, sole_writer

RUNS = Path("runs")
ALL_SEEDS = "all"  # the name of the one link of a job that has no seeds
# The first rules have this file as an input, so every job runs again once it is newer.
STAMP = STATE / "stamp"


def links_in(folder: Path) -> dict[str, Path]:
    """Map the name of each symlink in a folder, such as `seed1`, to its cached folder in data/."""
    if not folder.is_dir():
        return {}
    links = sorted(path for path in folder.iterdir() if path.is_symlink())
    return {link.name: Path(os.path.normpath(folder / link.readlink())) for link in links}


def write_links(folder: Path, artifacts: Mapping[str, Path]) -> None:
    """Fill a rule's output folder with relative symlinks, so that the project can be moved."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, artifact in artifacts.items():
        (folder / name).symlink_to(os.path.relpath(artifact, folder), target_is_directory=True)


def renew_stamp_if_needed() -> None:
    """Force Snakemake to rerun every job, if it has lost its history or a result's link is broken.

    This rewrites the stamp, a file on which all jobs depend. Without its history, Snakemake would
    take any output for current. The jobs find their results cached in data/, and only link to them
    again.
    """
    is_needed = not (STAMP.exists() and RUNS.exists())
    if _broken_outputs(RUNS):
        with suppress(InputError), sole_writer():  # or else a run is replacing those artifacts
            remove_broken_outputs(RUNS)
            is_needed = True
    if is_needed:
        RUNS.mkdir(exist_ok=True)
        _renew(STAMP)


def stamp_for(paths: Sequence[Path]) -> Path:
    """Return a file that is renewed while one of these paths is missing, as an input for a rule.

    Snakemake ignores a missing file unless it was asked for, and checks no params of a job with an
    output that was never made. It would take another scale's results/table2.csv for this one's.
    """
    # In a folder of its own, since Snakemake lists a folder only once.
    stamp = STATE / "stamps" / key_of(list(map(str, paths))) / "stamp"
    if not all(path.exists() for path in (stamp, *paths)):
        _renew(stamp)
    return stamp


def _renew(stamp: Path) -> None:
    stamp.parent.mkdir(parents=True, exist_ok=True)
    stamp.write_text(str(time.time()))  # Snakemake ignores a new date on the same content


def remove_broken_outputs(root: Path) -> None:
    """Remove the rules' output folders under `root` that link to something that data/ has lost."""
    for folder in _broken_outputs(root):
        shutil.rmtree(folder)


def _broken_outputs(root: Path) -> set[Path]:
    paths = (Path(at, name) for at, _, names in os.walk(root) for name in names)
    return {path.parent for path in paths if _is_ours(path) and not path.exists()}


def _is_ours(link: Path) -> bool:
    """Whether one of our jobs made the link. A user's own rule may also write under runs/."""
    return link.name == ALL_SEEDS or link.name.removeprefix("seed").isdigit()
