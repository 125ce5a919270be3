"""Each scheme's gradient against the true one, and whether that predicts what training gives."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from math import isclose, sqrt
from pathlib import Path
from typing import Any

import numpy as np

from turncredit.formats import read_json
from turncredit.results.beyond import (
    BeyondSettings,
    gaps_by_unit,
    interval_cells,
)
from turncredit.results.csv_file import Cells, Row, csv_text, number_list, read_table
from turncredit.results.experiment import Run, Tables
from turncredit.results.fidelity_views import BATCHES, draw_fidelity, show_fidelity
from turncredit.results.target import Provenance, Target
from turncredit.settings.claims import BASE
from turncredit.statistics.fidelity import GRADIENT_FILE, GRADIENT_FORMAT, TASKS_A_SAMPLE

_NAME = "fidelity"
_MEASURES = ("cosine", "noise", "predicted_gain", "trained_gain")
_COLUMNS = (
    "id",
    *(f"{measure}{end}" for measure in _MEASURES for end in ("", "_low", "_high")),
    *(f"noise_{tasks}" for tasks in BATCHES),
    *("track", "scheme", "metric", "units", "true_reliability", "note"),
    *("setting", "evidence", "scale", "experiment", "policy", "per_unit"),
)
_FEWEST_TO_RANK = 4
_RELIABLE = 0.8  # the cosine that two estimates of the true gradient must be expected to have
_SAME = 1e-4  # the relative difference that rounding leaves between two arms that credit alike
ByUnit = dict[str, dict[str, float]]  # measure → unit → value


class FidelitySettings(BeyondSettings):
    tracks: list[tuple[str, str]]  # of each arm that is scored, trained or not
    samples: list[int]  # the seeds whose adapters the gradients are taken at


def _tables(run: Run[FidelitySettings]) -> Tables:
    return {
        f"{_NAME}.csv": lambda: csv_text(list(_rows(run)), _COLUMNS),
        f"{_NAME}_ranks.csv": lambda: csv_text(list(_rank_rows(run))),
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
        found["trained_gain"] = gaps_by_unit(results, run.settings.metric, arm, BASE)
    return found


def _rows(run: Run[FidelitySettings]) -> Iterator[Row]:
    told, results = run.settings, run.experiments[_NAME]
    for arm, track in told.tracks:
        values = {measure: list(by.values()) for measure, by in _measured(run, arm).items()}
        noise = np.array(values.get("noise", []))
        values["noise"] = list(noise * sqrt(TASKS_A_SAMPLE / results.settings["rollouts"]["tasks"]))
        row: dict[str, Any] = {"id": arm, "track": track, "metric": told.metric}
        for measure in _MEASURES:
            row |= interval_cells(measure, values.get(measure, []))
        for tasks in BATCHES if noise.size else ():
            row[f"noise_{tasks}"] = float(noise.mean()) * sqrt(TASKS_A_SAMPLE / tasks)
        if lost := len(told.samples) - len(values.get("cosine", [])):
            row["note"] = (
                f"the cosine and noise leave out {lost} of {len(told.samples)} samples, in which "
                "the true gradient or this one is lost in its noise"
            )
        reliability = values.get("true_reliability")
        yield row | {
            "scheme": told.experiments[0][1].arm_settings[arm]["scheme"],
            **{"units": len(told.samples), "per_unit": number_list(values.get("cosine", []))},
            "true_reliability": float(np.mean(reliability)) if reliability else None,
            **{"setting": results.setting, "evidence": results.evidence, **results.origin},
        }


def _rank_rows(run: Run[FidelitySettings]) -> Iterator[Row]:
    """Spearman's correlation of each measure with the trained gain, over the trained arms."""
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
    """The arms, less those that have an earlier arm's value of this measure on every unit.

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
    return Provenance(statistic, _NAME, "gradient", arms, list(map(str, settings.samples)))


def _draw(run: Run[FidelitySettings], out: Path) -> None:
    from turncredit.results import drawing  # slow to import

    with drawing.styled():
        drawing.save(draw_fidelity(read_table(out / f"{_NAME}.csv")).figure, out / _NAME)


_FILES = [f"{_NAME}{ending}" for ending in (".csv", "_ranks.csv", ".png", ".pdf")]
TARGET = Target(FidelitySettings, lambda study: _FILES, _tables, _draw, show_fidelity, _provenance)
