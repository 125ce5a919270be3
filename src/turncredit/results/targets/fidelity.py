"""Compare each credit scheme's gradient with the true one, and with its gain in training."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle
from math import isclose, sqrt
from pathlib import Path
from typing import Any

import numpy as np

from turncredit.formats import read_json
from turncredit.results import drawing
from turncredit.results.beyond import BeyondSettings, shown
from turncredit.results.contrasts import mean_cells, mean_test, of_seed_scores
from turncredit.results.csv_file import Cell, Cells, Row, csv_text, number_list, read_table, where
from turncredit.results.experiment import Run, Tables
from turncredit.results.render import Layout, column, tabulate, with_interval, written
from turncredit.results.target import Provenance, Target
from turncredit.settings.evaluations import BASE
from turncredit.statistics.fidelity import GRADIENT_FILE, GRADIENT_FORMAT, TASKS_A_SAMPLE
from turncredit.user_code import is_user_file

_NAME = "fidelity"
_BATCHES = (8, 32, 128, 512)  # the numbers of tasks at which the noise is given
_FOLLOWED = ("uniform", "visible", "visible_shuffled")  # drawn across batch sizes, with the user's
_MEASURES = ("cosine", "noise", "predicted_gain", "trained_gain")
_COLUMNS = (
    "id",
    *(f"{measure}{end}" for measure in _MEASURES for end in ("", "_low", "_high")),
    *(f"noise_{tasks}" for tasks in _BATCHES),
    *("track", "scheme", "metric", "units", "true_reliability", "note"),
    *("setting", "evidence", "scale", "experiment", "policy", "per_unit"),
)
_SHOWN: Layout = {
    "scheme": column("id"),
    "cosine": partial(with_interval, spec=".2f", name="cosine"),
    "noise": column("noise", ".1f"),
    "predicted gain": partial(with_interval, spec="+.3f", name="predicted_gain"),
    "trained gain": column("trained_gain", "+.3f"),
}
_FEWEST_TO_RANK = 4
_RELIABLE = 0.8  # the cosine that two estimates of the true gradient must be expected to have
_SAME = 1e-4  # the relative difference that rounding leaves between two arms that credit alike
ByUnit = dict[str, dict[str, float]]  # measure → unit → value


class FidelitySettings(BeyondSettings):
    """The settings for the table that compares each credit scheme's gradient with the true one."""

    tracks: list[tuple[str, str]]  # of each arm that is scored, trained or not
    samples: list[int]  # the seeds whose adapters the gradients are taken at


def _tables(run: Run[FidelitySettings]) -> Tables:
    return {
        f"{_NAME}.csv": lambda: csv_text(_rows(run), _COLUMNS),
        f"{_NAME}_ranks.csv": lambda: csv_text(_rank_rows(run)),
    }


def _measured(run: Run[FidelitySettings], arm: str) -> ByUnit:
    results, found = run.experiments[_NAME], ByUnit()
    for seed in map(str, run.settings.samples):
        file = run.inputs[f"gradient/{_NAME}/{arm}/{seed}"] / GRADIENT_FILE
        known = read_json(file, GRADIENT_FORMAT)
        if (known["true_reliability"] or 0) < _RELIABLE:  # both would be ratios of noise
            known |= {"cosine": None, "noise": None}
        for measure, value in known.items():
            if value is not None:
                found.setdefault(measure, {})[results.warm_starts.get(seed, seed)] = value
    if arm in results.arms:
        gain = of_seed_scores(results, run.settings.metric, arm, BASE)
        found["trained_gain"] = dict(gain.by_unit)
    return found


def _rows(run: Run[FidelitySettings]) -> Iterator[Row]:
    settings, results = run.settings, run.experiments[_NAME]
    samples = len(settings.samples)
    for arm, track in settings.tracks:
        values = {measure: list(by.values()) for measure, by in _measured(run, arm).items()}
        noise = np.array(values.get("noise", []))
        values["noise"] = list(noise * sqrt(TASKS_A_SAMPLE / results.settings["rollouts"]["tasks"]))
        row: dict[str, Cell] = {"id": arm, "track": track, "metric": settings.metric}
        for measure in _MEASURES:
            row |= mean_cells(measure, mean_test(values.get(measure, [])))
        if noise.size:
            for tasks in _BATCHES:
                row[f"noise_{tasks}"] = float(noise.mean()) * sqrt(TASKS_A_SAMPLE / tasks)
        if lost := samples - len(values.get("cosine", [])):
            row["note"] = (
                f"the cosine and noise leave out {lost} of {samples} samples, in which "
                "the true gradient or this one is lost in its noise"
            )
        reliability = values.get("true_reliability")
        row["true_reliability"] = float(np.mean(reliability)) if reliability else None
        row["scheme"] = settings.experiments[0][1].arm_settings[arm]["scheme"]
        row |= {"units": samples, "per_unit": number_list(values.get("cosine", []))}
        yield row | results.context


def _rank_rows(run: Run[FidelitySettings]) -> Iterator[Row]:
    """Yield rows on how well the schemes' gradients predict their gains in training.

    Each row is Spearman's correlation over the trained arms, of the gain with the predicted gain or
    with the cosine to the true gradient.
    """
    results = run.experiments[_NAME]
    measured = [_measured(run, arm) for arm in results.arms]
    units = list(measured[0]["predicted_gain"]) if measured else []
    for measure in ("predicted_gain", "cosine"):
        arms = distinct_in(measured, measure)
        alone = (_correlation(arms, measure, [unit])["spearman"] for unit in units)
        yield {
            **{"id": f"all/{measure}", "measure": measure},
            **_correlation(arms, measure, units),
            "per_unit": number_list(value for value in alone if value is not None),
            **results.origin,
        }


def distinct_in(arms: Sequence[ByUnit], measure: str) -> list[ByUnit]:
    """Drop each arm whose `measure` equals an earlier arm's on every base model or seed.

    Such arms credit alike, up to a factor, and counting them twice would distort a correlation.
    """

    def alike(one: Mapping[str, float], other: Mapping[str, float]) -> bool:
        return one.keys() == other.keys() and all(
            isclose(one[unit], other[unit], rel_tol=_SAME) for unit in one
        )

    kept: list[ByUnit] = []
    for arm in arms:
        if not any(alike(arm.get(measure, {}), other.get(measure, {})) for other in kept):
            kept.append(arm)
    return kept


def _correlation(arms: Sequence[ByUnit], measure: str, units: Sequence[str]) -> dict[str, Any]:
    from scipy.stats import spearmanr  # takes a second to import

    def mean(values: Mapping[str, float]) -> float:
        known = [values[unit] for unit in units if unit in values]
        return float(np.mean(known)) if known else np.nan

    points = np.array([[mean(a.get(m, {})) for m in (measure, "trained_gain")] for a in arms])
    points = points[np.isfinite(points).all(axis=1)] if arms else points
    can_rank = len(points) >= _FEWEST_TO_RANK and np.ptp(points, axis=0).all()
    return {"spearman": float(spearmanr(points)[0]) if can_rank else None, "schemes": len(points)}


def _provenance(table: str, cells: Cells, settings: FidelitySettings) -> Provenance:
    arms = [cells["id"]] if table == _NAME else settings.experiments[0][1].arms
    statistic = "gradients against the true one, and the gains of trained updates over the base"
    return Provenance(statistic, _NAME, arms, list(map(str, settings.samples)), stage="gradient")


def _draw(rows: Sequence[Cells]) -> drawing.Drawn:
    """Draw each credit scheme's gradient bias and noise, and its predicted and real gains."""

    def ends(row: Cells, measure: str) -> list[float]:
        return [float(row[f"{measure}_{end}"] or row[measure]) for end in ("low", "high")]

    figure = drawing.new_figure(max(4.5, 1.2 + 0.16 * len(rows)))
    bias, noise, gain = figure.subplot_mosaic([["bias", "noise"], ["bias", "gain"]]).values()
    ranked = sorted((row for row in rows if row["cosine"]), key=lambda row: float(row["cosine"]))
    for line, row in enumerate(ranked):
        colour = drawing.PAPER if is_user_file(row["scheme"]) else drawing.OURS
        bias.plot(ends(row, "cosine"), [line] * 2, color=colour, linewidth=1)
        bias.plot(float(row["cosine"]), line, "o", color=colour, markersize=3.5)
    bias.set_yticks(range(len(ranked)), [row["id"] for row in ranked])
    bias.axvline(1, color=drawing.GREY, linewidth=0.8)
    bias.set(title="(a) Bias", xlabel="cosine with the true gradient, 95% interval")
    followed = [row for row in ranked if row["id"] in _FOLLOWED or is_user_file(row["scheme"])]
    for row, (colour, marker) in zip(followed, cycle(drawing.SERIES)):
        noises = [float(row[f"noise_{tasks}"]) for tasks in _BATCHES]
        noise.loglog(_BATCHES, noises, color=colour, marker=marker, label=row["id"])
    noise.set_xticks(_BATCHES, list(map(str, _BATCHES)))
    noise.set_yscale("log", base=2)
    noise.yaxis.set_major_formatter("{x:g}")
    noise.minorticks_off()
    noise.set(title="(b) Variance", xlabel="tasks a batch", ylabel="noise / signal")
    for row in (row for row in rows if row["trained_gain"]):
        x, y = float(row["predicted_gain"]), float(row["trained_gain"])
        gain.plot([x] * 2, ends(row, "trained_gain"), color=drawing.FAINT, linewidth=0.6)
        gain.plot(x, y, "o", color=drawing.GREY, markersize=3, zorder=3)
    gain.set(title="(c) Does it predict?", xlabel="predicted gain of one update")
    gain.set_ylabel(f"trained gain in {rows[0]['metric']}")
    return drawing.finish(figure, rows, rows[0]["scale"])


def _finish(run: Run[FidelitySettings], out: Path) -> None:
    drawing.draw_table(out / f"{_NAME}.csv", _draw)


def _show(results: Path) -> None:
    def place(row: Cells) -> tuple[bool, float]:
        return not is_user_file(row["scheme"]), -float(row["predicted_gain"] or 0)

    (ranks,) = where(read_table(results / f"{_NAME}_ranks.csv"), measure="predicted_gain")
    footnote = (
        f"Over {ranks['schemes']} schemes, the rank correlation of predicted with trained gain is "
        f"{written(ranks['spearman'], '.2f', missing='undefined')}."
    )
    caption = "Your schemes, and then the built-in ones:"
    show = shown(_NAME, lambda rows: [tabulate(caption, sorted(rows, key=place), _SHOWN, footnote)])
    show(results)


_FILES = [f"{_NAME}{ending}" for ending in (".csv", "_ranks.csv", ".png", ".pdf")]
TARGET = Target(FidelitySettings, lambda study: _FILES, _tables, _finish, _show, _provenance)
