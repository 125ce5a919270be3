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
    """Have Snakemake make outputs such as `credit/uniform`, and return each one's folder."""
    folders = {output: _EXPERIMENT / output for output in outputs}
    snakemake(folders.values(), "scale=small", f"seeds=[{SEED}]")
    return {output: links_in(folder)[f"seed{SEED}"] for output, folder in folders.items()}


def snakemake(outputs: Iterable[Path], *config: str) -> None:
    """Have Snakemake make outputs, apart from this process so that its memory is not the case's."""
    command = [sys.executable, "-m", "snakemake", "--snakefile", SNAKEFILE, "--cores", "all"]
    apart(subprocess.check_call, [*command, *map(str, outputs), "--config", *config])


def inputs_of(artifact: Path) -> dict[str, Path]:
    """Return the folders from which an artifact was made, by their names in its stage."""
    return {name: Path(folder) for name, folder in record_in(artifact)["inputs"].items()}
