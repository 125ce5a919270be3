"""Learning curves over several updates, each on the arm's own episodes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

from rich.console import Console

from turncredit.results.beyond import (
    MEAN_COLUMNS,
    BeyondSettings,
    beyond_target,
    mean_row,
    show_estimates,
)
from turncredit.results.csv_file import Cells, Row, csv_text
from turncredit.results.experiment import Results, Run
from turncredit.settings.claims import BASE

if TYPE_CHECKING:
    from turncredit.results.drawing import Drawn

_COLUMNS = ("id", "arm", "update", "against", *MEAN_COLUMNS)


class CurveSettings(BeyondSettings):
    curves: list[tuple[str, list[str]]]  # each arm's names after 1, 2, ... updates


def _table(run: Run[CurveSettings], results: Results) -> str:
    return csv_text(list(_rows(run.settings, results)), _COLUMNS)


def _rows(settings: CurveSettings, results: Results) -> Iterator[Row]:
    """Each arm's score after each update, and its difference from uniform's after as many."""
    curves = {name: [BASE, *labels] for name, labels in settings.curves}
    for name, labels in curves.items():
        for update, (label, uniform) in enumerate(zip(labels, curves["uniform"], strict=True)):
            place: Row = {"arm": name, "update": update}
            yield {"id": f"{name}/{update}", **place, **mean_row(results, settings.metric, label)}
            if name != "uniform":
                gap = mean_row(results, settings.metric, label, uniform)
                yield {"id": f"{name}/{update}/uniform", **place, "against": "uniform", **gap}


def _draw(rows: Sequence[Cells]) -> Drawn:
    from matplotlib.figure import Figure  # slow to import

    from turncredit.results import drawing

    figure = Figure(figsize=(drawing.WIDTH, 3.2))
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


def _show(console: Console, rows: Sequence[Cells]) -> None:
    show_estimates(console, (row for row in rows if row["update"] == rows[-1]["update"]))


TARGET = beyond_target(CurveSettings, "curves", _table, _draw, _show)
