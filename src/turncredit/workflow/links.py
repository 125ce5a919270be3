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


def stamp_for(outputs: Sequence[str], may_renew: bool) -> Path:
    """Return a file to give a job as an input, so that it runs whenever an output is missing.

    Snakemake would ignore a missing output that nobody asked for, such as a failed job's, and would
    take the old outputs that follow it for current. So the file is rewritten while any is missing.
    It is kept with Snakemake's history, so every job also runs again if that history is lost.
    """
    # In a folder of its own, since Snakemake lists a folder only once.
    stamp = STATE / "stamps" / key_of(outputs) / "stamp"
    if may_renew and not all(map(os.path.exists, [str(stamp), *outputs])):
        stamp.parent.mkdir(parents=True, exist_ok=True)
        stamp.write_text(str(time.time()))  # Snakemake ignores a new date on the same content
    return stamp


def remove_broken_outputs() -> None:
    """Remove the rules' output folders that link to something that data/ has lost."""
    paths = (Path(at, name) for at, _, names in os.walk(RUNS) for name in names)
    if broken := {path.parent for path in paths if _is_ours(path) and not path.exists()}:
        with suppress(InputError), sole_writer():  # or else a run is replacing those artifacts
            for folder in broken:
                shutil.rmtree(folder)


def _is_ours(link: Path) -> bool:
    """Whether one of our jobs made the link. A user's own rule may also write under runs/."""
    return link.name == ALL_SEEDS or link.name.removeprefix("seed").isdigit()
