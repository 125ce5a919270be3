"""The folders under runs/. Each is a rule's output, and holds links to artifacts in data/."""

import os
import shutil
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from turncredit.store.atomic import STATE

RUNS = Path("runs")
ALL_SEEDS = "all"  # the name of the one link of a job that has no seeds
# The first rules have this file as an input, so every job runs again once it is newer.
STAMP = STATE / "stamp"


def links_in(folder: Path) -> dict[str, Path]:
    """Map the name of each link in a folder, such as `seed1`, to its artifact's path in data/."""
    if not folder.is_dir():
        return {}
    links = sorted(path for path in folder.iterdir() if path.is_symlink())
    return {link.name: Path(os.path.normpath(folder / link.readlink())) for link in links}


def write_links(folder: Path, artifacts: Mapping[str, Path]) -> None:
    """Fill a rule's output folder with relative links, so that the study can be moved."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, artifact in artifacts.items():
        (folder / name).symlink_to(os.path.relpath(artifact, folder), target_is_directory=True)


def all_links(root: Path = RUNS) -> Iterator[Path]:
    """Yield every link under this folder."""
    for folder, folders, files in os.walk(root):
        paths = (Path(folder, name) for name in (*folders, *files))
        yield from filter(Path.is_symlink, paths)


def remove_broken_folders() -> bool:
    """Remove each output that links to a deleted artifact, and return whether there was one."""
    broken = {link.parent for link in all_links() if _is_ours(link) and not link.exists()}
    for folder in broken:
        shutil.rmtree(folder)
    return bool(broken)


def renew_stamp_if_needed() -> None:
    """Have every job run again if Snakemake has lost its history, or data/ has lost an artifact.

    Without its history, Snakemake would take any output for current. The jobs find their
    artifacts in data/, and only link to them again.
    """
    if remove_broken_folders() or not (STAMP.exists() and RUNS.exists()):
        RUNS.mkdir(exist_ok=True)
        STAMP.parent.mkdir(parents=True, exist_ok=True)
        STAMP.write_text(str(time.time()))  # Snakemake ignores a new date on the same content


def _is_ours(link: Path) -> bool:
    """Whether one of our jobs made the link. A user's own rule may also write under runs/."""
    return link.name == ALL_SEEDS or link.name.removeprefix("seed").isdigit()
