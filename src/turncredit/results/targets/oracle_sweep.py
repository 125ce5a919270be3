"""Targeted credit on a language model, as an oracle labels more of the chain."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import isfinite
from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel
from rich.console import Console

from turncredit.results.beyond import (
    MEAN_COLUMNS,
    BeyondSettings,
    beyond_target,
    gaps_by_unit,
    mean_row,
    origin_of,
    show_estimates,
)
from turncredit.results.csv_file import Cells, Row, csv_text
from turncredit.results.experiment import Results, Run
from turncredit.results.published import CROSSOVER
from turncredit.seeding import generator_for
from turncredit.statistics.crossover import crossover

if TYPE_CHECKING:
    from turncredit.results.drawing import Drawn

_COLUMNS = ("id", "exposure", "vd", "against", *MEAN_COLUMNS)
_TITLES = {"all_turns": "(a) Against all turns, at one budget", "uniform": "(b) Against uniform"}


class OraclePoint(BaseModel):
    share: float
    arm: str


class OracleSettings(BeyondSettings):
    sweeps: list[tuple[str, list[OraclePoint]]]  # by exposure


def _table(run: Run[OracleSettings], results: Results) -> str:
    return csv_text(list(_rows(run.settings, results)), _COLUMNS)


def _rows(settings: OracleSettings, results: Results) -> Iterator[Row]:
    metric, statistics = settings.metric, settings.statistics
    for against in ("all_turns", "uniform"):
        for exposure, points in settings.sweeps:
            place: Row = {"exposure": exposure, "against": against}
            for point in points:
                gap = mean_row(results, metric, point.arm, against)
                name = f"{against}/{exposure}/{point.share:g}"
                yield {"id": name, "vd": point.share, **place, **gap}
            arms = [point.arm for point in points]
            gaps = [list(gaps_by_unit(results, metric, arm, against).values()) for arm in arms]
            cells: Row = {"note": "an update diverged"}
            if not any(results.paired(metric, arm, against).unpaired_seeds for arm in arms):
                shares = np.array([point.share for point in points])
                rng = generator_for("crossover", statistics.seed)
                found = crossover(shares, np.array(gaps).T, statistics.bootstrap_draws, rng)
                numbers = {"estimate": found.value, "ci_low": found.low, "ci_high": found.high}
                cells = {name: value for name, value in numbers.items() if isfinite(value)} | {
                    "note": None if isfinite(found.high) else "an empty value means no crossover"
                }
            yield {
                **{"id": f"{against}/{exposure}/crossover", **place, "seeds": len(results.seeds)},
                **origin_of(results, f"V_d from which targeted beats {against}", metric),
                **{"arms": " ".join([*arms, against]), **cells},
            }


def _draw(rows: Sequence[Cells]) -> Drawn:
    from matplotlib.figure import Figure  # slow to import

    from turncredit.results import drawing

    figure = Figure(figsize=(drawing.WIDTH, 3.2))
    exposures = dict.fromkeys(row["exposure"] for row in rows)
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (against, title) in zip(panels, _TITLES.items(), strict=True):
        for exposure, look in zip(exposures, drawing.SERIES, strict=False):
            points = [r for r in rows if (r["exposure"], r["against"]) == (exposure, against)]
            drawing.curve(axes, points, "vd", look, f"exposing {exposure} steps")
        axes.axhline(0, color=drawing.GREY, linewidth=0.8)
        axes.axvline(
            CROSSOVER, color=drawing.PAPER, linestyle="--", label="the paper's synthetic crossover"
        )
        axes.set(title=title, xlabel="V_d: the share of gold calls that are labelled")
        axes.set_ylabel(f"targeted arm's lead in {rows[0]['metric']}")
    return drawing.finish(figure, rows, rows[0]["scale"])


def _show(console: Console, rows: Sequence[Cells]) -> None:
    show_estimates(console, (row for row in rows if row["id"].endswith("/crossover")), ".2f")


TARGET = beyond_target(OracleSettings, "oracle_sweep", _table, _draw, _show)
