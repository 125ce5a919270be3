"""Is V_d enough? The BFCL contrasts as errors move from the writes to the reads, at one k / C."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from turncredit.episodes.mistakes import Mechanism
from turncredit.results.beyond import BeyondSettings, show_estimates
from turncredit.results.claims import standing_of
from turncredit.results.contrasts import estimate_cells
from turncredit.results.csv_file import Cells, Row, csv_text, number_list, read_table
from turncredit.results.experiment import Results, Run, Tables
from turncredit.results.mistakes import mechanisms_in
from turncredit.results.sentences import benchmark_name
from turncredit.results.target import Provenance, Target, provenance_in_columns
from turncredit.results.terminal import plain_console
from turncredit.settings.claims import BASE
from turncredit.statistics.inference import TTest, Verdict, judge_direction, slope_test, t_test

_NAME, SWEEP_CLAIM = "error_sweep", "beyond/error_sweep"
# By the id of the same contrast in Table 2.
SWEPT_CONTRASTS = {
    "bfcl_per_turn": ("visible", "uniform"),
    "shuffled_vs_per_turn_bfcl": ("visible_shuffled", "visible"),
    "bfcl_gain": ("uniform", BASE),
}
_TITLES = ("writes only − uniform", "random turns − writes only", "uniform − no update")
_COLUMNS = (
    *("id", "kind", "quantity", "metric", "planted_share", "reads_share", "base_success"),
    *("estimate", "ci_low", "ci_high", "predicts", "verdict", "warm_starts", "seeds", "note"),
    *("registration", "plan", "plan_note", "arms", "scale", "experiment", "policy", "per_seed"),
)


class Level(BaseModel):
    experiment: str
    share: float | None  # of the planted errors that are at the reads. None: it is off the line


class SweepSettings(BeyondSettings):
    placed: list[Level]
    predictions: dict[str, str] = Field({})  # by row id: positive or negative
    measured: dict[str, float] = Field({})  # by benchmark: the reads' share of real agents' errors
    registration: dict[str, Any]
    pretrained: list[Cells] = Field(default=[])  # what a table of format 1 quoted from `small`


def _tables(run: Run[SweepSettings]) -> Tables:
    return {f"{_NAME}.csv": lambda: csv_text([*_rows(run), *run.settings.pretrained], _COLUMNS)}


def _rows(run: Run[SweepSettings]) -> Iterator[Row]:
    settings = run.settings
    for contrast, (arm, against) in SWEPT_CONTRASTS.items():
        stated: Row = {"quantity": f"{arm} - {against}", "arms": f"{arm} {against}"}
        stated = {**stated, "metric": settings.metric}
        points, any_unfit = [], False
        for level in settings.placed:
            results = run.experiments[level.experiment]
            pairs = results.paired(settings.metric, arm, against)
            diverged = bool(pairs.unpaired_seeds)
            flaw = results.flaw((arm, against), results.seeds)
            any_unfit |= (is_unfit := diverged or flaw is not None)
            if not len(gaps := pairs.pooled(results.warm_starts).per_seed):
                continue
            points += [(level.share, gap) for gap in gaps if level.share is not None]
            yield {
                **_tested(f"{contrast}/{results.name}", t_test(gaps), is_unfit, settings),
                **{"kind": "planted", "planted_share": level.share, **stated},
                **{"warm_starts": len(gaps), "seeds": len(pairs.seeds), **_base(results, run)},
                "per_seed": number_list(gaps),
                "note": "without the seeds that diverged" if diverged else flaw,
            }
        slope = slope_test(*np.array(points).reshape(-1, 2).T)
        yield {
            **_tested(f"{contrast}/slope", slope, any_unfit, settings),
            **{"kind": "slope", "warm_starts": len(points), "scale": settings.scale, **stated},
            "note": "the change from a planted share of 0 to one of 1, with Welch's interval",
            "policy": run.experiments[settings.placed[0].experiment].policy,
        }
    for benchmark, share in settings.measured.items():
        yield {
            **{"id": f"mix/{benchmark}", "kind": "mix", "estimate": share, "scale": settings.scale},
            "quantity": "the reads' share of real agents' first mistakes",
            "note": "from `mistakes` in config: every mechanism but a wrong write",
        }


def _tested(row_id: str, test: TTest, is_unfit: bool, settings: SweepSettings) -> Row:
    """The row's estimate, and its verdict if a direction was predicted for it."""
    row: Row = {"id": row_id, **estimate_cells(test.estimate, test.ci95, None)}
    if not (predicts := settings.predictions.get(row_id)):
        return row
    verdict = Verdict.INCONCLUSIVE if is_unfit else judge_direction(test, predicts == "positive")
    standing = standing_of(SWEEP_CLAIM, settings.registration)
    return {**row, "predicts": predicts, "verdict": verdict, **standing}


def _base(results: Results, run: Run[SweepSettings]) -> Row:
    """The base models' success, and the share of their own first mistakes that is at the reads."""
    success = fmean(results.per_seed("success", BASE).values())
    row: Row = {"base_success": success, **results.origin}
    folder = run.inputs.get(f"mistakes/{results.name}")
    counts = mechanisms_in(folder) if folder else {}
    if classed := sum(counts.get(mechanism, 0) for mechanism in Mechanism):
        return {**row, "reads_share": 1 - counts[Mechanism.WRONG_WRITE] / classed}
    return row


def _provenance(table: str, cells: Cells, settings: SweepSettings) -> Provenance:
    if cells["kind"] in ("mix", "pretrained"):
        return Provenance(f"none: the row is {cells['note']}")
    if cells["kind"] != "slope":
        return provenance_in_columns(table, cells, settings)
    first, *others = (each.experiment for each in settings.placed if each.share is not None)
    provenance = provenance_in_columns(table, cells | {"experiment": first}, settings)
    return replace(provenance, statistic=f"{provenance.statistic}: {cells['note']}", also=others)


def _draw(run: Run[SweepSettings], out: Path) -> None:
    from matplotlib.figure import Figure  # slow to import

    from turncredit.results import drawing

    rows = [row for row in read_table(out / f"{_NAME}.csv") if row["kind"] == "planted"]
    with drawing.styled():
        figure = Figure(figsize=(drawing.WIDTH, 3.2))
        panels = figure.subplots(1, len(SWEPT_CONTRASTS), sharey=True)
        for axes, contrast, title in zip(panels, SWEPT_CONTRASTS, _TITLES, strict=True):
            own = [row for row in rows if row["id"].startswith(f"{contrast}/")]
            drawing.curve(axes, own, "planted_share", drawing.SERIES[0], "mean over models")
            marks = zip(run.settings.measured.items(), drawing.SERIES[1:], strict=False)
            for (benchmark, share), (colour, _) in marks:
                label = f"real agents on {benchmark_name(benchmark)}"
                axes.axvline(share, color=colour, linestyle="--", linewidth=1, label=label)
            axes.axhline(0, color=drawing.GREY, linewidth=0.8)
            axes.set(title=title, xlim=(-0.04, 1.04))
        panels[0].set_ylabel(f"difference in held-out {run.settings.metric}")
        panels[1].set_xlabel("share of the planted mistakes that are at the reads, not the writes")
        drawing.save(drawing.finish(figure, rows, run.settings.scale).figure, out / _NAME)


def _show(results: Path) -> None:
    rows: Sequence[Cells] = read_table(path := results / f"{_NAME}.csv")
    console = plain_console()
    console.print(f"\n{path}. Intervals are 95%, over models.", style="bold")
    show_estimates(console, rows)
    console.print(f"The figure is {path.with_suffix('.png')}.")


_FILES = [f"{_NAME}.{suffix}" for suffix in ("csv", "png", "pdf")]
TARGET = Target(SweepSettings, lambda study: _FILES, _tables, _draw, _show, _provenance)
