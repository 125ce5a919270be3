"""Learning curves over several updates, each on the arm's own episodes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import cycle

from turncredit.results import drawing
from turncredit.results.beyond import (
    MEAN_COLUMNS,
    BeyondSettings,
    beyond_target,
    estimates,
    mean_row,
)
from turncredit.results.csv_file import Cells, Row, where
from turncredit.results.estimate_row import EstimateRow, table_text
from turncredit.results.experiment import Results, Run
from turncredit.results.render import Table
from turncredit.settings.claims import BASE

_COLUMNS = ("id", "arm", "update", "against", *MEAN_COLUMNS)


class CurveSettings(BeyondSettings):
    curves: list[tuple[str, list[str]]]  # each arm's names after 1, 2, ... updates


def _table(run: Run[CurveSettings], results: Results) -> str:
    return table_text(_rows(run.settings, results), _COLUMNS)


def _rows(settings: CurveSettings, results: Results) -> Iterator[EstimateRow]:
    """Each arm's score after each update, and its difference from uniform's after as many."""
    curves = {name: [BASE, *labels] for name, labels in settings.curves}
    for name, labels in curves.items():
        for update, (label, uniform) in enumerate(zip(labels, curves["uniform"], strict=True)):
            place: Row = {"arm": name, "update": update}
            yield mean_row(f"{name}/{update}", results, settings.metric, label, None, **place)
            if name != "uniform":
                row_id, place = f"{name}/{update}/uniform", {**place, "against": "uniform"}
                yield mean_row(row_id, results, settings.metric, label, uniform, **place)


def _draw(rows: Sequence[Cells]) -> drawing.Drawn:
    figure = drawing.new_figure(3.2)
    scores, gaps = figure.subplots(1, 2, sharex=True)
    for arm, look in zip(dict.fromkeys(row["arm"] for row in rows), cycle(drawing.SERIES)):
        for axes, against in ((scores, ""), (gaps, "uniform")):
            points = [row for row in rows if (row["arm"], row["against"]) == (arm, against)]
            drawing.curve(axes, points, "update", look, arm)
    gaps.axhline(0, color=drawing.GREY, linewidth=0.8)
    scores.set(title="(a) Learning curves", ylabel=f"held-out {rows[0]['metric']}")
    gaps.set(title="(b) Against uniform", ylabel="arm − uniform")
    for axes in (scores, gaps):
        axes.set_xlabel("updates, each on the arm's own episodes")
        axes.locator_params(axis="x", integer=True)
    return drawing.finish(figure, rows, rows[0]["scale"])


def _summarise(rows: Sequence[Cells]) -> list[Table]:
    return [estimates("After the last update:", where(rows, update=rows[-1]["update"]))]


TARGET = beyond_target(CurveSettings, "curves", _table, _draw, _summarise)
