"""Plotting helpers for all result figures: one style, colour-blind-safe colours, common plots.

Matplotlib and seaborn take a second to import, so only the functions that draw import them.
"""

from __future__ import annotations

import io
import json
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from turncredit.results.csv_file import Cells, distinct, per_seed, read_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

OURS, PAPER, SECOND, THIRD, FOURTH = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00"
GREY = "#666666"
FAINT = "#bbbbbb"
SERIES = ((OURS, "o"), (SECOND, "s"), (FOURTH, "^"), (THIRD, "v"))  # a colour and its shape
PAPER_MARK: dict[str, Any] = {"marker": "X", "color": PAPER, "linestyle": "", "markersize": 7}

_UNDATED: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
    "png": {},
}
WIDTH = 7.2  # inches
# Labels for the names that are no plain words. The arms have the names that Table 2 gives them.
_WORDS = {
    **{"per_turn": "per-turn", "visible": "writes only", "visible_shuffled": "shuffled"},
    **{"spike": "one turn", "all_calls": "all calls", "all_turns": "all turns"},
    **{"visible_2x": "writes only, rate doubled", "reward_to_go": "reward-to-go"},
    **{"per_user_turn": "per user turn", "light_failures": "light failures", "gigpo": "GiGPO"},
    **{"retail_smaller": "retail, smaller model", "retail_floor": "retail, weak model"},
    **{"retail_floor_llama": "retail, second weak model", "thin_signal": "thin signal"},
    **{"bfcl": "BFCL", "cross_family": "BFCL, second family", "breadth": "BFCL, breadth sweep"},
    **{"references": "gold calls", "public_logs": "real logs", "rollouts": "own episodes"},
}


def in_words(label: str) -> str:
    """Replace the internal names in a plot label with words, and leave unknown names alone.

    For example, `visible - uniform` becomes `writes only − uniform`.
    """
    return re.sub(r"[\w-]+", lambda name: _WORDS.get(name[0], name[0]), label).replace(" - ", " − ")


@contextmanager
def styled() -> Iterator[None]:
    """Apply our Matplotlib style within this context, in which `$` in a label is plain text."""
    import matplotlib as mpl
    import seaborn as sns

    look = sns.axes_style("whitegrid") | sns.plotting_context("paper", font_scale=0.85)
    ours = {
        "font.family": "DejaVu Sans",
        "text.parse_math": False,
        "grid.color": "#e6e6e6",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "legend.frameon": False,
        "pdf.fonttype": 42,
        "svg.hashsalt": "turncredit",
        "figure.constrained_layout.use": True,
    }
    with mpl.rc_context(look | ours), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def new_figure(height: float, width: float = WIDTH) -> Figure:
    """Make an empty Matplotlib figure of this size in inches, within the `styled()` context."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height))


def draw_table(table: Path, draw: Callable[[Sequence[Cells]], Drawn]) -> list[Cells]:
    """Plot a CSV file's rows with `draw`, save a PNG and a PDF beside it, and return the rows."""
    rows = read_table(table)
    with styled():
        save(draw(rows).figure, table)
    return rows


def add_legend(figure: Figure, columns: int = 6) -> None:
    """Add one legend for all of a figure's panels, with each label once."""
    handles = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if handles:
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=columns)


def save(figure: Figure, stem: Path) -> None:
    """Save a figure as STEM.png and STEM.pdf, within the `styled()` context.

    The figure's top title names the models behind its numbers. The PNG stands alone, so it shows
    that title. The PDF goes into a document with a caption, so it has the title only as metadata.
    """
    stem.with_suffix(".png").write_bytes(rendered(figure, "png"))
    origin = " ".join(figure.get_suptitle().split())
    figure.suptitle("", visible=False, in_layout=False)
    stem.with_suffix(".pdf").write_bytes(rendered(figure, "pdf", Title=origin))


def rendered(figure: Figure, format: str, **metadata: str) -> bytes:
    """Render a figure as PNG, PDF or SVG bytes with no timestamp, within the `styled()` context."""
    stream = io.BytesIO()
    figure.savefig(stream, format=format, dpi=160, metadata=_UNDATED[format] | metadata)
    return stream.getvalue()


@dataclass(frozen=True)
class Drawn:
    """A finished figure, with the rows of data that it shows."""

    figure: Figure
    rows: Sequence[Cells]


def finish(figure: Figure, rows: Sequence[Cells], scale: str, columns: int = 4) -> Drawn:
    """Add a figure's legend, and a title naming the run's size preset and the models in `rows`."""
    add_legend(figure, columns)
    origin = f"Scale {scale}: " + "; ".join(distinct(rows, "policy")[:6])
    figure.suptitle(textwrap.fill(origin, 135), x=0.005, ha="left", fontsize=6.5, color=GREY)
    return Drawn(figure, rows)


def say_not_run(axes: Axes) -> None:
    """Write "not run in this study" across a plot panel that has no data."""
    axes.text(0.5, 0.5, "not run in this study", transform=axes.transAxes, ha="center", color=GREY)
    axes.set(xticks=[], yticks=[])


def contrasts(axes: Axes, rows: Mapping[str, Cells | None]) -> None:
    """Draw a forest plot of differences in score between two training methods, one a line.

    `rows` maps a line's label to its row of results. A line shows each model's or seed's
    difference, their mean with its 95% interval, and the replicated paper's value.
    """
    if not any(rows.values()):
        say_not_run(axes)
        return
    axes.axvline(0, color=GREY, linewidth=0.8)
    for line, row in enumerate(rows.values()):
        if row is None:
            continue
        if not row["estimate"]:
            cause = "not run" if row["verdict"] == "not run" else "every seed diverged"
            at_left_edge = axes.get_yaxis_transform()
            axes.text(0.02, line, cause, transform=at_left_edge, color=GREY, va="center")
            continue
        if row.get("paper"):
            axes.plot(float(row["paper"]), line, **PAPER_MARK, label="the paper", zorder=4)
        _units(axes, row, line)
        if row["ci_low"]:
            axes.plot([float(row["ci_low"]), float(row["ci_high"])], [line] * 2, color="black")
        mean = {"color": "black", "markersize": 4, "label": "mean, with its 95% interval"}
        axes.plot(float(row["estimate"]), line, "D", **mean, zorder=5)  # type: ignore[arg-type]
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.grid(False, axis="y")
    axes.locator_params(axis="x", nbins=6)


def curve(axes: Axes, rows: Sequence[Cells], x: str, look: tuple[str, str], label: str) -> None:
    """Plot result rows' estimates against their column `x`, with a 95% band and a dot per seed.

    `look` is the line's colour and marker.
    """
    if not (rows := [row for row in rows if row[x] and row["estimate"]]):
        return
    colour, marker = look
    places = np.array([float(row[x]) for row in rows])
    for place, row in zip(places, rows, strict=True):
        seeds = per_seed(row)
        _points(axes, place + _fan(len(seeds), np.ptp(places) / 60), seeds, colour, None, 4)
    if all(row["ci_low"] for row in rows):
        low, high = ([float(row[name]) for row in rows] for name in ("ci_low", "ci_high"))
        axes.fill_between(places, low, high, color=colour, alpha=0.2, linewidth=0)
    means = [float(row["estimate"]) for row in rows]
    axes.plot(places, means, color=colour, marker=marker, markersize=4, label=label)


def along(axes: Axes, rows: Mapping[str, Cells]) -> None:
    """Plot an estimate against the values of one swept setting, given a result row for each.

    The values are the keys of `rows`. Numbers are placed to scale, and others evenly.
    """
    try:
        places = {value: float(value) for value in rows}
    except ValueError:
        places = {value: float(place) for place, value in enumerate(sorted(rows))}
    ordered = sorted(places, key=places.__getitem__)
    curve(axes, [rows[v] | {"x": str(places[v])} for v in ordered], "x", SERIES[0], "_unlabelled")
    axes.set_xticks([places[value] for value in ordered], ordered)
    axes.axhline(0, color=GREY, linewidth=0.8)


def k_and_c(axes: Axes, rows: Mapping[str, Cells]) -> None:
    """Plot how much of an episode a verifier sees, on one line for each labelled set of episodes.

    A line has the median number of turns that show progress (k), and the median number of tool
    calls (C) with its quartiles.
    """
    if not rows:
        say_not_run(axes)
        return
    for line, row in enumerate(rows.values()):
        axes.plot([float(row["c_q1"]), float(row["c_q3"])], [line] * 2, color=FAINT, linewidth=4)
        label = "median C, with its quartiles"
        axes.plot(float(row["c_median"]), line, "s", color=GREY, label=label)
        if row["k_median"]:
            axes.plot(float(row["k_median"]), line, "^", color=SECOND, label="median k")
        if row["paper_c"]:
            papers = [1, float(row["paper_c"])]
            axes.plot(papers, [line + 0.25] * 2, **PAPER_MARK, label="the paper")
    axes.set_yticks(range(len(rows)), [textwrap.fill(in_words(label), 28) for label in rows])
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlim=(0, None), xlabel="turns (k), or calls (C)")
    axes.grid(False, axis="y")


def _units(axes: Axes, row: Cells, line: int) -> None:
    """Plot the values behind a result row's mean at height `line`: one per model, or per seed."""
    means = list(json.loads(row.get("per_warm_start") or "{}").values())
    values = means or per_seed(row)
    _points(axes, values, line + _fan(len(values), 0.28), OURS, "a model" if means else "a seed")


def _fan(count: int, reach: float) -> np.ndarray:
    """Give `count` evenly spaced offsets within ±`reach`, to keep plotted points apart."""
    return np.linspace(-reach, reach, count) if count > 1 else np.zeros(count)


def _points(
    axes: Axes, x: object, y: object, colour: str, label: str | None, size: int = 11
) -> None:
    import seaborn as sns

    look = {"color": colour, "alpha": 0.45, "s": size, "linewidth": 0}
    sns.scatterplot(x=x, y=y, ax=axes, label=label, legend=False, **look)
