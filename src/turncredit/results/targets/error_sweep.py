"""Make error_sweep.csv: does per-turn credit do worse when the policy errs at unscored calls?

On BFCL, the base models' planted mistakes move from the writes, which the verifier sees, to the
reads, while the share of steps that it sees stays the same.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from turncredit.episodes.mistakes import Mechanism
from turncredit.results import drawing
from turncredit.results.beyond import BeyondSettings, estimates, shown
from turncredit.results.claims import standing_of
from turncredit.results.contrasts import Contrast, judge, of_task_scores
from turncredit.results.csv_file import Cell, Cells, csv_text, where
from turncredit.results.estimate_row import EstimateRow
from turncredit.results.experiment import Run, Tables
from turncredit.results.mistakes import mechanisms_in
from turncredit.results.render import Table
from turncredit.results.sentences import benchmark_name
from turncredit.results.target import Provenance, Target, provenance_in_columns
from turncredit.settings.evaluations import BASE
from turncredit.statistics.inference import slope_test

_NAME, SWEEP_CLAIM = "error_sweep", "beyond/error_sweep"
# By the id of the same contrast in Table 2.
SWEPT_CONTRASTS = {
    "bfcl_per_turn": ("visible", "uniform"),
    "shuffled_vs_per_turn_bfcl": ("visible_shuffled", "visible"),
    "bfcl_gain": ("uniform", BASE),
}
_TITLES = ("writes only − uniform", "shuffled − writes only", "uniform − no update")
_COLUMNS = (
    *("id", "kind", "quantity", "metric", "planted_share", "reads_share", "base_success"),
    *("estimate", "ci_low", "ci_high", "predicts", "verdict", "warm_starts", "seeds", "note"),
    *("registration", "plan", "plan_note", "arms", "scale", "experiment", "policy", "per_seed"),
)


class Level(BaseModel):
    """One point of the sweep that varies where the base policy errs: an experiment and its `share`.

    The base policy imitates demonstrations with deliberate mistakes. `share` is the fraction of
    those placed at tool calls that only read, and not at calls that change state.
    """

    experiment: str
    share: float | None  # None, in an earlier release's record, for models without planted mistakes


class SweepSettings(BeyondSettings):
    """The settings for tabulating how per-turn credit depends on where the base policy errs.

    The sweep moves the mistakes that the policy was taught from the tool calls that change state,
    which the verifier scores, to those that only read.
    """

    placed: list[Level]
    predictions: dict[str, str] = Field({})  # by row id: positive or negative
    measured: dict[str, float] = Field({})  # by benchmark: the reads' share of real agents' errors
    registration: dict[str, Any]
    pretrained: list[Cells] = Field(default=[])  # rows that an earlier release quoted from `small`


def _tables(run: Run[SweepSettings]) -> Tables:
    rows = [row.cells(_COLUMNS) for row in _rows(run)]
    return {f"{_NAME}.csv": lambda: csv_text([*rows, *run.settings.pretrained], _COLUMNS)}


def _rows(run: Run[SweepSettings]) -> Iterator[EstimateRow]:
    settings = run.settings
    for name, (arm, against) in SWEPT_CONTRASTS.items():
        points, flaws = [], []
        for level in settings.placed:
            results = run.experiments[level.experiment]
            contrast = of_task_scores(results, settings.metric, arm, against)
            flaws.append("without the seeds that diverged" if contrast.diverged else contrast.flaw)
            if not (gaps := list(contrast.by_unit.values())):
                continue
            points += [(level.share, gap) for gap in gaps if level.share is not None]
            row = _judged(f"{name}/{results.name}", contrast, settings)
            row.per_seed, row.note = gaps, flaws[-1]
            row.details |= {"kind": "planted", "warm_starts": len(gaps), **_base_cells(run, level)}
            yield row
        slope = slope_test(*np.array(points).reshape(-1, 2).T)
        flaw = next(filter(None, flaws), None)
        row = _judged(f"{name}/slope", Contrast(slope, arm, against, flaw=flaw), settings)
        row.seeds = row.per_seed = None
        row.note = "the change from a planted share of 0 to one of 1, with Welch's interval"
        row.details |= {"kind": "slope", "metric": settings.metric, "scale": settings.scale}
        row.details |= {"warm_starts": len(points), "policy": settings.experiments[0][1].policy}
        yield row
    for benchmark, share in settings.measured.items():
        yield EstimateRow(
            id=f"mix/{benchmark}",
            quantity="the reads' share of real agents' first mistakes",
            estimate=share,
            note="from `mistakes` in config: every mechanism but a wrong write",
            details={"kind": "mix", "scale": settings.scale},
        )


def _judged(row_id: str, contrast: Contrast, settings: SweepSettings) -> EstimateRow:
    """Make the results row of a gap between two arms, with a verdict if its sign was predicted."""
    row = contrast.row(row_id)
    if predicts := settings.predictions.get(row_id):
        row.verdict = judge(contrast, predicts)[0]
        row.details |= {"predicts": predicts, **standing_of(SWEEP_CLAIM, settings.registration)}
    return row


def _base_cells(run: Run[SweepSettings], level: Level) -> dict[str, Cell]:
    """Return table cells that describe the base models of one experiment of the error sweep.

    They are the success rate, the share of taught mistakes that were placed at read-only tool
    calls, and the share of the models' actual first mistakes that were not wrong changes of state.
    """
    success = fmean(run.experiments[level.experiment].per_seed("success", BASE).values())
    folder = run.inputs.get(f"mistakes/{level.experiment}")
    counts = mechanisms_in(folder) if folder else {}
    classed = sum(counts.get(mechanism, 0) for mechanism in Mechanism)
    at_reads = 1 - counts[Mechanism.WRONG_WRITE] / classed if classed else None
    return {"planted_share": level.share, "reads_share": at_reads, "base_success": success}


def _provenance(table: str, cells: Cells, settings: SweepSettings) -> Provenance:
    if cells["kind"] in ("mix", "pretrained"):
        return Provenance(f"none: the row is {cells['note']}")
    if cells["kind"] != "slope":
        return provenance_in_columns(table, cells, settings)
    first, *others = (level.experiment for level in settings.placed if level.share is not None)
    found = provenance_in_columns(table, cells | {"experiment": first}, settings)
    return replace(found, statistic=f"{found.statistic}: {cells['note']}", also=others)


def _draw(settings: SweepSettings, rows: Sequence[Cells]) -> drawing.Drawn:
    rows, figure = where(rows, kind="planted"), drawing.new_figure(3.2)
    panels = figure.subplots(1, len(SWEPT_CONTRASTS), sharey=True)
    for axes, contrast, title in zip(panels, SWEPT_CONTRASTS, _TITLES, strict=True):
        points = [row for row in rows if row["id"].startswith(f"{contrast}/")]
        drawing.curve(axes, points, "planted_share", drawing.SERIES[0], "mean over models")
        marks = zip(settings.measured.items(), drawing.SERIES[1:], strict=False)
        for (benchmark, share), (colour, _) in marks:
            label = f"real agents on {benchmark_name(benchmark)}"
            axes.axvline(share, color=colour, linestyle="--", linewidth=1, label=label)
        axes.axhline(0, color=drawing.GREY, linewidth=0.8)
        axes.set(title=title, xlim=(-0.04, 1.04))
    panels[0].set_ylabel(f"difference in held-out {settings.metric}")
    panels[1].set_xlabel("share of the planted mistakes that are at the reads, not the writes")
    return drawing.finish(figure, rows, settings.scale)


def _finish(run: Run[SweepSettings], out: Path) -> None:
    drawing.draw_table(out / f"{_NAME}.csv", partial(_draw, run.settings))


def _summarise(rows: Sequence[Cells]) -> list[Table]:
    return [
        estimates(
            "By the planted share at the reads, over models:", [r for r in rows if r["arms"]]
        ),
        estimates("For comparison:", where(rows, kind="mix"), ".2f"),
    ]


_FILES = [f"{_NAME}.{suffix}" for suffix in ("csv", "png", "pdf")]
_SHOW = shown(_NAME, _summarise)
TARGET = Target(SweepSettings, lambda study: _FILES, _tables, _finish, _SHOW, _provenance)
