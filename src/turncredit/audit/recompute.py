"""Recompute a results table from the stored episodes, and compare it cell by cell."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from turncredit.audit.evidence import Evidence
from turncredit.density.measures import Measures
from turncredit.density.storage import MEASURES_FILE, read_measures
from turncredit.results.csv_file import Cells, parse_rows
from turncredit.results.experiment import TABLE_FORMAT, Results, Run, TaskScores, task_scores_in
from turncredit.results.reference import SCORES_FILE
from turncredit.results.rows import DETAILS, SHORT_TABLE, row_id
from turncredit.results.target import target_named
from turncredit.stages.measure import measure_episodes
from turncredit.store.inventory import holds_episodes
from turncredit.store.keys import other_than
from turncredit.store.record import Record

_TOLERANCE = 1e-9  # other builds of NumPy and SciPy differ in the last digits
_NUMBERS = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?|\[.*\]|\{.*\}")  # one, or several as JSON
# The numbers that tables of format 1 defined in another way, as patterns of TABLE:ROW:COLUMN.
_REDEFINED = re.compile(
    r".*:learning_rate"  # it was a mean over the models, and now is the arm's own
    r"|fidelity_ranks:(even|writes|natural)/.*"  # by source of error, of which there is now one
    r"|fidelity_ranks:all/cosine:.*"  # it counted one scheme at two learning rates twice
    r"|table5:update\.learning_rate:.*"
    r"|pilot:.*/margin_\w+:.*"  # it was half of the gain
    r"|error_sweep:.*/slope:ci_\w+"  # it assumed one variance at all levels
    r"|error_sweep:.*:reads_share"  # it left out the episodes that stopped early
)


@dataclass(frozen=True)
class Recomputed:
    """A results table as today's code recomputes it, and the scores that went into it."""

    rows: dict[str, Cells]  # by id
    experiments: Mapping[str, Results]
    source: str  # "episodes", or "scores" if some episodes are not here


def recompute(evidence: Evidence, row: Cells | None = None) -> Recomputed | None:
    """Recompute the results table under audit, such as table2.csv, from its stored episodes.

    Stored per-task scores stand in for absent episodes. Given `row`, one stored row of the table,
    the work for other rows may be skipped. Returns None if an input file is missing or damaged.
    """
    table, record = evidence.run.table, evidence.run.record
    if not evidence.folders.keys() >= {*record["inputs"].values()}:
        return None
    paths = {folder: path for path, folder in evidence.folders.items()}

    def scores_in(folder: Path) -> TaskScores:
        if evidence.is_whole(paths[folder]):
            return task_scores_in(folder)
        scores: TaskScores = json.loads((folder / SCORES_FILE).read_bytes())
        return scores

    def measures_in(folder: Path) -> list[Measures]:
        measured = evidence.records[paths[folder]]
        # Only --replay reads logs again.
        if measured["stage"] != "logs" and all(map(evidence.is_whole, measured["inputs"].values())):
            folders = {name: Path(source) for name, source in measured["inputs"].items()}
            return measure_episodes(folders, **measured["settings"])
        return read_measures(folder / MEASURES_FILE)

    target = target_named(record["stage"])
    assert target.tables is not None
    inputs = {name: evidence.folders[path] for name, path in record["inputs"].items()}
    run = Run(target.settings(**record["settings"]), inputs, scores_in, measures_in, row)
    # In format 1, table2.csv held all the details.
    text = target.tables(run)[DETAILS if table.name == SHORT_TABLE else table.name]()
    rows = {row_id(table, cells): cells for cells in parse_rows(text)}
    has_episodes = all(map(evidence.is_whole, filter(holds_episodes, record["lineage"])))
    return Recomputed(rows, run.experiments, "episodes" if has_episodes else "scores")


def is_numbers_only(record: Record) -> bool:
    """Whether other code than today's made a results table, so its words may fairly differ.

    An audit then compares only the table's numbers.
    """
    return _table_format(record) < TABLE_FORMAT or bool(other_than(record["code"]))


def differing_cells(evidence: Evidence, stored: Cells, recomputed: Cells) -> list[str]:
    """Describe each cell of a results table's stored row that recomputes to something else."""
    table, record = evidence.run.table, evidence.run.record
    # Until format 3, the tables of schemes had another name for these columns.
    stored = {c.replace("length_weighting", "episode_weighting"): stored[c] for c in stored}
    columns = [c for c, cell in stored.items() if not same_cell(cell, recomputed.get(c, ""))]
    if columns and is_numbers_only(record):
        # A column may have been dropped since, but a row that is gone must still fail.
        columns = [c for c in columns if c in recomputed or not recomputed]
        columns = [c for c in columns if _NUMBERS.fullmatch(stored[c])]
    if _table_format(record) == 1:
        place = f"{table.stem}:{row_id(table, stored)}"
        columns = [c for c in columns if not _REDEFINED.fullmatch(f"{place}:{c}")]
    return [f"{c} is {stored[c]!r}, but recomputes as {recomputed.get(c, '')!r}" for c in columns]


def same_cell(first: str, second: str) -> bool:
    """Whether two cells are equal as text, or as numbers within the audit's tolerance."""
    try:
        close = math.isclose(float(first), float(second), rel_tol=_TOLERANCE, abs_tol=1e-12)
    except ValueError:
        close = False
    return close or first == second


def _table_format(record: Record) -> int:
    return int(record["settings"].get("table_format", 1))
