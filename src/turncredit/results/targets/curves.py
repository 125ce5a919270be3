"""Make each arm's learning curve over many updates, and test if one update predicts its end."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import scipy
from pydantic import Field

from turncredit.results import drawing, listings
from turncredit.results.beyond import MEAN_COLUMNS, BeyondSettings, mean_row, shown
from turncredit.results.claims import standing_of
from turncredit.results.contrasts import Contrast, judge, of_seed_scores, of_task_scores
from turncredit.results.csv_file import Cells, Row, csv_text, distinct, read_table, where
from turncredit.results.estimate_row import EstimateRow, table_text
from turncredit.results.experiment import Results, Run, Tables
from turncredit.results.render import Layout, Table, latex, tabulate, with_interval, written
from turncredit.results.target import Target
from turncredit.settings.beyond import CURVES_CLAIM
from turncredit.settings.evaluations import BASE, greedy

_COLUMNS = ("id", "arm", "update", "against", *MEAN_COLUMNS)
_SUMMARY_COLUMNS = (
    *("id", "arm", "measure", "against", "score", "learning_rate", "prediction", "predicts"),
    *("verdict", "reason", "registration", "plan", "plan_note", *MEAN_COLUMNS),
)
_HEADER = ("Arm, and its rate", "Final", "Greedy", "Area", "One update")
# Okabe and Ito's other colours follow the usual four. The first arm is `uniform`.
_LOOKS = (("black", "D"), *drawing.SERIES, ("#56B4E9", "P"), (drawing.PAPER, "X"), ("#882255", "*"))
_GLOSSES = {
    "uniform": "(every turn gets the reward)",
    "visible": "(turns that change the state)",
    "visible_shuffled": "(as many turns, at random)",
    "per_turn": "(turns that raise the score)",
    "per_user_turn": "(a reward for each request)",
    "gigpo": "(compares like states)",
    "light_failures": "(uniform; failures weigh less)",
}


class CurveSettings(BeyondSettings):
    """The settings for tabulating each arm's held-out score over a run of many GRPO updates.

    The fields after `curves` have defaults, since results of earlier releases lack them.
    """

    curves: list[tuple[str, list[str]]]  # each arm, and its name at each checkpoint but the start
    updates: list[int] = Field([])  # the checkpoints, from 0. Without them, every update is one
    learning_rates: dict[str, float] = Field({})
    shuffles: dict[str, str] = Field({})  # for each shuffle, the arm whose credit it moves
    ranked: list[str] = Field([])  # the arms whose two rankings are compared
    predictions: dict[str, tuple[str, str]] = Field({})  # by row id: the sign, and the words
    registration: dict[str, Any] | None = None


def _tables(run: Run[CurveSettings]) -> Tables:
    settings, results = run.settings, run.experiments["curves"]
    return {
        "curves.csv": lambda: table_text(_points(settings, results), _COLUMNS),
        "curves_summary.csv": lambda: table_text(_summary(settings, results), _SUMMARY_COLUMNS),
        "curves_scores.csv": lambda: csv_text(listings.task_scores(results)),
    }


def _points(settings: CurveSettings, results: Results) -> Iterator[EstimateRow]:
    """Yield each arm's score at each checkpoint, and its difference from uniform's there."""
    curves = {name: [BASE, *labels] for name, labels in settings.curves}
    for name, labels in curves.items():
        updates = settings.updates or range(len(labels))
        for update, label, uniform in zip(updates, labels, curves["uniform"], strict=True):
            place: Row = {"arm": name, "update": update}
            yield mean_row(f"{name}/{update}", results, settings.metric, label, None, **place)
            if name != "uniform":
                row_id, place = f"{name}/{update}/uniform", {**place, "against": "uniform"}
                yield mean_row(row_id, results, settings.metric, label, uniform, **place)


def _summary(settings: CurveSettings, results: Results) -> Iterator[EstimateRow]:
    """Yield the rows of curves_summary.csv, which compare each arm's run with uniform credit's.

    The measures are the final score, the final greedy score, the area under the curve, and the
    score after a single update. Uniform itself is compared with the base policy. A shuffle is also
    compared with the arm that it shuffles, in rows whose ids end in that arm's name.
    """
    curves = {BASE: [BASE] * len(settings.updates[1:])} | dict(settings.curves)
    metric = settings.metric

    def areas(arm: str) -> dict[str, float]:
        """Give each seed's area under an arm's curve, divided by the number of updates."""
        scores = [results.per_seed(metric, label) for label in (BASE, *curves[arm])]
        shares = np.array(settings.updates) / settings.updates[-1]
        return {s: float(np.trapezoid([at[s] for at in scores], shares)) for s in scores[-1]}

    pairs = [(arm, BASE if arm == "uniform" else "uniform", "") for arm, _ in settings.curves]
    pairs += [(shuffle, arm, f"/{arm}") for shuffle, arm in settings.shuffles.items()]
    for arm, against, ending in pairs:
        last, rival = curves[arm][-1], curves[against][-1]
        contrasts = {
            "final": of_task_scores(results, metric, last, rival),
            "greedy": of_seed_scores(results, metric, greedy(last), greedy(rival)),
            "area": of_seed_scores(results, metric, arm, against, areas),
            "one_update": of_seed_scores(results, metric, arm, against),
        }
        # A flaw at any checkpoint stays in the policy.
        flaw = results.flaw([*curves[arm], *curves[against]], results.seeds)
        contrasts["final"] = replace(contrasts["final"], flaw=flaw)
        for measure, contrast in contrasts.items():
            scores = areas(arm) if measure == "area" else results.per_seed(metric, contrast.arm)
            row = _row(f"{arm}/{measure}{ending}", contrast, settings)
            row.details |= {"arm": arm, "measure": measure, "against": against}
            row.details["score"] = fmean(results.per_unit(scores).values()) if scores else None
            row.details["learning_rate"] = settings.learning_rates[arm]
            if measure == "area":
                row.quantity = f"the mean height of the curve of {arm}, less that of {against}"
                row.arms = [*curves[arm], *curves[against], BASE]
            elif measure == "one_update":
                row.details["learning_rate"] = results.learning_rate(arm)
            yield row
    if len(settings.ranked) > 2:
        yield _ranking(settings, results, {arm: curves[arm][-1] for arm in settings.ranked})


def _ranking(settings: CurveSettings, results: Results, finals: Mapping[str, str]) -> EstimateRow:
    """Make the results row that tests whether one GRPO update predicts which arms end up best.

    Its estimate is Spearman's correlation between the arms' scores after a single update and after
    a whole training run, averaged over seeds.
    """
    arms = [*finals, *finals.values()]
    scores = [results.per_seed(settings.metric, arm) for arm in arms]
    correlations = {}
    for seed in results.seeds:
        if all(seed in by_seed for by_seed in scores):
            values = np.round([by_seed[seed] for by_seed in scores], 12).reshape(2, -1)
            is_tied = not np.ptp(values, axis=1).all()  # equal scores predict nothing
            ranks = scipy.stats.rankdata(values, axis=1)
            correlations[seed] = 0.0 if is_tied else np.corrcoef(ranks)[0, 1]
    name = "the rank correlation"
    contrast = of_seed_scores(results, settings.metric, name, None, lambda _: correlations)
    row = _row("ranking", replace(contrast, flaw=results.flaw(arms, results.seeds)), settings)
    row.quantity = f"Spearman's correlation of {len(finals)} arms' one-update and final scores"
    row.arms = arms
    return row


def _row(row_id: str, contrast: Contrast, settings: CurveSettings) -> EstimateRow:
    """Make the results row of a gap between two arms, with a verdict if its sign was predicted."""
    row = contrast.row(row_id)
    row.note = "without the seeds that diverged" if contrast.diverged else None
    if row_id in settings.predictions:
        predicts, words = settings.predictions[row_id]
        row.verdict, row.reason = judge(contrast, predicts)
        row.details |= {"predicts": predicts, "prediction": words}
        row.details |= standing_of(CURVES_CLAIM, settings.registration)
    return row


def _draw(rows: Sequence[Cells]) -> drawing.Drawn:
    """Draw each arm's mean curve, and beside it how far the arm ends from uniform."""
    arms, last = distinct(rows, "arm"), rows[-1]["update"]
    figure = drawing.new_figure(max(3.3, 0.8 + 0.35 * len(arms)))
    scores, gaps = figure.subplots(1, 2, width_ratios=(3, 2))
    gaps.axvline(0, color=drawing.GREY, linewidth=0.8)
    for line, (arm, (colour, marker)) in enumerate(zip(arms, cycle(_LOOKS))):
        look: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 4.5}
        points = [row for row in where(rows, arm=arm, against="") if row["estimate"]]
        updates, means, lows, highs = (
            [float(row[name] or "nan") for row in points]
            for name in ("update", "estimate", "ci_low", "ci_high")
        )
        scores.fill_between(updates, lows, highs, color=colour, alpha=0.1, linewidth=0)
        scores.plot(updates, means, **look)
        for end in where(rows, arm=arm, against="uniform", update=last) or [{"estimate": "0"}]:
            if end.get("ci_low"):
                gaps.plot([float(end["ci_low"]), float(end["ci_high"])], [line] * 2, color=colour)
            if end["estimate"]:
                gaps.plot(float(end["estimate"]), line, **look)
    labels = [f"{drawing.in_words(arm)}\n{_GLOSSES.get(arm, '')}".strip() for arm in arms]
    gaps.set_yticks(range(len(arms)), labels)
    gaps.yaxis.tick_right()
    gaps.tick_params(right=False)
    gaps.spines["left"].set_visible(False)
    gaps.locator_params(axis="x", nbins=4)
    gaps.set(title=f"(b) After {last} updates", ylim=(len(arms) - 0.5, -0.5))
    gaps.set_xlabel("difference from uniform,\nwith its 95% interval")
    scores.set(
        title="(a) Learning curves, with 95% bands", ylabel=f"mean held-out {rows[0]['metric']}"
    )
    scores.set_xlabel("updates")
    scores.locator_params(axis="x", integer=True)
    return drawing.finish(figure, rows, rows[0]["scale"])


def _summary_tables(rows: Sequence[Cells]) -> list[Table]:
    """Lay out curves_summary.csv as a table of the arms, and a table of the predictions."""

    def cell(row: Cells) -> str:
        gap, _, interval = with_interval(row, "+.3f").partition(" ")
        return f"{written(row['score'], '.3f')} ({gap})\n{interval}"

    body, main = [], [row for row in rows if row["against"] in (BASE, "uniform")]
    for final in where(main, measure="final"):
        name = f"{final['arm']}\nat {written(final['learning_rate'], 'g')}"
        body.append([name, *map(cell, where(main, arm=final["arm"]))])
    caption = f"Held-out {rows[0]['metric']} of whole training runs: {rows[0]['setting']}."
    footnote = (
        "Beside each score is its difference from uniform's, and under it that difference's 95% "
        "interval. Uniform is set against the base. The area under a curve is divided by the "
        "number of updates. One update is the paper's protocol, on the same models."
    )
    layout: Layout = {
        "Prediction": lambda row: row["prediction"],
        "Estimate": partial(with_interval, spec="+.3f"),
        "Status": lambda row: row["registration"],
        "Verdict": lambda row: row["verdict"],
    }
    return [
        Table(caption, _HEADER, body, footnote),
        tabulate("Predictions about whole runs.", [row for row in rows if row["predicts"]], layout),
    ]


def _finish(run: Run[CurveSettings], out: Path) -> None:
    drawing.draw_table(out / "curves.csv", _draw)
    tables = _summary_tables(read_table(out / "curves_summary.csv"))
    (out / "curves.tex").write_text(
        "".join(map(latex, ("curves", "curves_claims"), tables)), "utf-8"
    )


def _show(results: Path) -> None:
    summary = read_table(results / "curves_summary.csv")
    shown("curves", lambda points: _summary_tables(summary))(results)


_FILES = [f"curves{end}" for end in (".csv", "_summary.csv", "_scores.csv", ".png", ".pdf", ".tex")]
TARGET = Target(CurveSettings, lambda study: _FILES, _tables, _finish, _show)
