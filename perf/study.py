"""The first seed of `small`'s BFCL experiment, for the cases that work on it."""

import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from perf.case import apart
from turncredit.store.record import record_in
from turncredit.workflow.links import links_in
from turncredit.workflow.location import SNAKEFILE

SEED = 1
_EXPERIMENT = Path("runs/small/bfcl")


def built(outputs: Iterable[str]) -> dict[str, Path]:
    """Have Snakemake make outputs such as `credit/uniform`, and return the seed's folder of each.

    It runs apart from this process, so that its memory does not count as the case's.
    """
    folders = {output: _EXPERIMENT / output for output in outputs}
    command = [sys.executable, "-m", "snakemake", "--snakefile", SNAKEFILE, "--cores", "all"]
    command += [*map(str, folders.values()), "--config", "scale=small", f"seeds=[{SEED}]"]
    apart(subprocess.check_call, command)
    return {output: links_in(folder)[f"seed{SEED}"] for output, folder in folders.items()}


def inputs_of(artifact: Path) -> dict[str, Path]:
    """Return the folders from which an artifact was made, by their names in its stage."""
    return {name: Path(folder) for name, folder in record_in(artifact)["inputs"].items()}
