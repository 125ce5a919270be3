"""A fine-tuned base policy on the held-out tasks: its scores, and where it first goes wrong."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from turncredit.episodes.first_error import (
    FIRST_ERRORS_FILE,
    FIRST_ERRORS_FORMAT,
    ErrorKind,
    FirstError,
)
from turncredit.formats import read_json
from turncredit.results.contrasts import of_seed_scores
from turncredit.results.csv_file import csv_text
from turncredit.results.estimate_row import EstimateRow, table_text
from turncredit.results.experiment import METRICS, Results
from turncredit.seeding import generator_for
from turncredit.settings.evaluations import BASE, GREEDY
from turncredit.settings.study import StatisticsSettings

Failure = Mapping[str, Any]
_COLUMNS = ("id", "quantity", "estimate", "ci_low", "ci_high", "seeds", "metric", "arms")


def listing(results: Results, errors: Path) -> str:
    """Return the text of first_errors.csv: where each failed episode first went wrong."""
    columns = ["seed", "task", "replicate", *(f.name for f in fields(FirstError)), *results.origin]
    return csv_text(({**failure, **results.origin} for failure in failures_in(errors)), columns)


def summary(results: Results, errors: Path, statistics: StatisticsSettings) -> str:
    """Return base_policy.csv's text: the base policy's held-out scores, and how it fails.

    Each failed episode is classed by its first error, such as stopping early, and each class gets
    its share of the failures. `errors` is the folder that lists those errors.
    """
    rows = []
    for name, arm in (("sampled", BASE), ("greedy", GREEDY)):
        for metric in METRICS:
            row = of_seed_scores(results, metric, arm).row(f"{name}_{metric}")
            row.quantity = f"the base policy's mean {metric}, {name}"
            rows.append(row)
    if failures := failures_in(errors):
        rows += _shares(failures, results, statistics)
    return table_text(rows, (*_COLUMNS, *results.origin))


def _shares(
    failures: Sequence[Failure], results: Results, statistics: StatisticsSettings
) -> Iterator[EstimateRow]:
    """Yield a results row for each kind of error, with the share of failures that began with it.

    A last row gives the share whose first error changed the environment's state. A task's episodes
    fail alike, so the 95% intervals come from resampling tasks.
    """
    tasks, task_of = np.unique([failure["task"] for failure in failures], return_inverse=True)
    rng = generator_for("bootstrap", statistics.seed)
    drawn = rng.integers(len(tasks), size=(statistics.bootstrap_draws, len(tasks)))

    def row(name: str, what: str, counted: Sequence[bool]) -> EstimateRow:
        hits = np.bincount(task_of, counted)
        shares = hits[drawn].sum(axis=1) / np.bincount(task_of)[drawn].sum(axis=1)
        return EstimateRow(
            id=f"first_error_{name}",
            quantity=f"the share of {len(failures)} failures whose first error {what}",
            estimate=float(hits.sum() / len(failures)),
            interval=tuple(np.quantile(shares, [0.025, 0.975]).tolist()),
            seeds=len(results.seeds),
            details={**results.origin},
        )

    for kind in ErrorKind:
        yield row(kind, f"is of the kind {kind}", [f["kind"] == kind for f in failures])
    yield row("changed_state", "changed state", [f["changed_state"] for f in failures])


def failures_in(errors: Path) -> list[Failure]:
    """Read each failed episode's first error from first_errors.json in the folder `errors`."""
    return list(read_json(errors / FIRST_ERRORS_FILE, FIRST_ERRORS_FORMAT)["failures"])
