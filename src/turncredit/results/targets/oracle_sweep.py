"""Make oracle_sweep.csv: per-turn credit's lead as an oracle grades more of a task's calls."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from pydantic import BaseModel

from turncredit.results import drawing
from turncredit.results.beyond import (
    MEAN_COLUMNS,
    BeyondSettings,
    beyond_target,
    estimates,
    mean_row,
)
from turncredit.results.boundary import crossover_row
from turncredit.results.contrasts import of_seed_scores
from turncredit.results.csv_file import Cells, distinct, where
from turncredit.results.estimate_row import EstimateRow, table_text
from turncredit.results.experiment import Results, Run
from turncredit.results.published import CROSSOVER
from turncredit.results.render import Table

_COLUMNS = ("id", "exposure", "vd", "against", *MEAN_COLUMNS)
_TITLES = {"all_turns": "(a) Against all turns, at one budget", "uniform": "(b) Against uniform"}


class OraclePoint(BaseModel):
    """One point of the sweep that gives per-turn credit more and more feedback from an oracle.

    The oracle knows the task's solution, and says for this `share` of its tool calls whether the
    agent made them rightly. `arm` names the arm that is trained on that feedback.
    """

    share: float
    arm: str


class OracleSettings(BeyondSettings):
    """The settings for tabulating how much per-step feedback per-turn credit needs to beat GRPO.

    In this sweep an oracle that knows each task's solution grades a growing share of its tool
    calls.
    """

    sweeps: list[tuple[str, list[OraclePoint]]]  # by exposure: random, first or last


def _table(run: Run[OracleSettings], results: Results) -> str:
    return table_text(_rows(run.settings, results), _COLUMNS)


def _rows(settings: OracleSettings, results: Results) -> Iterator[EstimateRow]:
    metric = settings.metric
    for against, (exposure, points) in product(_TITLES, settings.sweeps):
        name, place = f"{against}/{exposure}", {"exposure": exposure, "against": against}
        for point in points:
            row_id = f"{name}/{point.share:g}"
            yield mean_row(row_id, results, metric, point.arm, against, vd=point.share, **place)
        contrasts = [of_seed_scores(results, metric, point.arm, against) for point in points]
        if any(contrast.diverged for contrast in contrasts):
            row = EstimateRow(id=f"{name}/crossover", note="an update diverged")
            row.quantity = f"V_d from which targeted beats {against}"
        else:
            shares = np.array([point.share for point in points])
            gaps = np.array([list(contrast.by_unit.values()) for contrast in contrasts]).T
            row = crossover_row(f"{name}/crossover", against, shares, gaps, settings.statistics)
        row.arms, row.seeds = [*(point.arm for point in points), against], len(results.seeds)
        row.details = {"metric": metric, **place, **results.context}
        yield row


def _draw(rows: Sequence[Cells]) -> drawing.Drawn:
    figure = drawing.new_figure(3.2)
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (against, title) in zip(panels, _TITLES.items(), strict=True):
        for exposure, look in zip(distinct(rows, "exposure"), drawing.SERIES, strict=False):
            points = where(rows, exposure=exposure, against=against)
            drawing.curve(axes, points, "vd", look, f"exposing {exposure} steps")
        axes.axhline(0, color=drawing.GREY, linewidth=0.8)
        label = "the paper's synthetic crossover"
        axes.axvline(CROSSOVER, color=drawing.PAPER, linestyle="--", label=label)
        axes.set(title=title, xlabel="V_d: the share of gold calls that are labelled")
        axes.set_ylabel(f"targeted arm's lead in {rows[0]['metric']}")
    return drawing.finish(figure, rows, rows[0]["scale"])


def _summarise(rows: Sequence[Cells]) -> list[Table]:
    return [estimates("The crossovers:", where(rows, vd=""), ".2f")]


TARGET = beyond_target(OracleSettings, "oracle_sweep", _table, _draw, _summarise)
