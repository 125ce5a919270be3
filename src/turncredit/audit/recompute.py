"""Work a table out again from the episode records, and compare it cell by cell."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from turncredit.audit.evidence import Evidence
from turncredit.density.measures import Measures
from turncredit.density.storage import MEASURES_FILE, read_measures
from turncredit.results.csv_file import Cells, parse_rows
from turncredit.results.experiment import Results, Run, TaskScores, task_scores_in
from turncredit.results.reference import SCORES_FILE
from turncredit.results.rows import DETAILS, SHORT_TABLE
from turncredit.results.target import target_named
from turncredit.stages.measure import measure_episodes

_TOLERANCE = 1e-9  # other builds of NumPy and SciPy differ in the last digits


@dataclass(frozen=True)
class Recomputed:
    rows: list[Cells]
    experiments: Mapping[str, Results]
    from_episodes: bool  # false if a reference run's kept scores stood in for any


def recompute(evidence: Evidence, row: Cells | None = None) -> Recomputed | None:
    """With a printed `row`, it may leave the others out. None if an input is missing or damaged."""
    record, available = evidence.record, evidence.kept | evidence.folders
    if not available.keys() >= set(record["inputs"].values()):
        return None
    stand_ins: list[Path] = []
    run = run_behind(evidence, row, stand_ins)
    target = target_named(record["stage"])
    assert target.tables is not None
    # In the earlier format, table2.csv had all the details.
    name = DETAILS if evidence.table.name == SHORT_TABLE else evidence.table.name
    return Recomputed(parse_rows(target.tables(run)[name]()), run.experiments, not stand_ins)


def run_behind(evidence: Evidence, row: Cells | None, stand_ins: list[Path]) -> Run[Any]:
    """What the table was made from. Folders whose kept scores stand in are added to `stand_ins`."""
    record, available = evidence.record, evidence.kept | evidence.folders
    paths = {folder: path for path, folder in available.items()}

    def scores_in(folder: Path) -> TaskScores:
        if paths[folder] in evidence.folders:
            return task_scores_in(folder)
        stand_ins.append(folder)
        scores: TaskScores = json.loads((folder / SCORES_FILE).read_bytes())
        return scores

    def measures_in(folder: Path) -> list[Measures]:
        measured = evidence.records[paths[folder]]
        if measured["stage"] != "logs":  # only --replay reads the logs again
            if evidence.folders.keys() >= set(measured["inputs"].values()):
                folders = {name: Path(source) for name, source in measured["inputs"].items()}
                return measure_episodes(folders, **measured["settings"])
            stand_ins.append(folder)
        return read_measures(folder / MEASURES_FILE)

    settings = target_named(record["stage"]).settings(**record["settings"])
    inputs = {name: available[path] for name, path in record["inputs"].items()}
    return Run(settings, inputs, scores_in, measures_in, row)


def differing_cells(printed: Cells, recomputed: Cells) -> Iterator[str]:
    """Columns that a later release has added are passed over."""
    for column, cell in printed.items():
        if not same_cell(str(cell), recomputed.get(column, "")):
            yield f"{column} is {cell!r}, but recomputes as {recomputed.get(column, '')!r}"


def same_cell(first: str, second: str) -> bool:
    """Equal as text, or as numbers within the audit's tolerance."""
    try:
        close = math.isclose(float(first), float(second), rel_tol=_TOLERANCE, abs_tol=1e-12)
    except ValueError:
        close = False
    return close or first == second
