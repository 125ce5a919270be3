"""One row a scheme: its effect against uniform, the three parts of that, and a verdict."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from turncredit.credit.profile import mean_of, read_profile
from turncredit.results.beyond import BeyondSettings, interval_cells
from turncredit.results.claims import standing_of
from turncredit.results.csv_file import csv_text, number_list
from turncredit.results.experiment import Results, Run
from turncredit.settings.claims import BASE
from turncredit.statistics.inference import TTest, Verdict, holm, judge_direction, t_test

# Each part's name, and the two roles that it compares.
PARTS = {
    "length_weighting": ("all_turns", "uniform"),
    "coverage": ("shuffled", "all_turns"),
    "targeting": ("scheme", "shuffled"),
}
_CONTRASTS = {"estimate": ("scheme", "uniform"), "gain": ("scheme", BASE), **PARTS}
_SHAPE = ("turns", "effective_turns", "gini", "budget")
COLUMNS = (
    *("id", "rank", "verdict", "quantity", "metric", "estimate", "ci_low", "ci_high"),
    *(f"{part}{end}" for part in (*PARTS, "gain") for end in ("", "_low", "_high")),
    *("p_value", "p_holm", *_SHAPE, "no_progress_credit"),
    *("kl", "uniform_kl", "all_turns_kl", "shuffled_kl", "diagnostics", "note"),
    *("seeds", "held_out_set", "arms", "scheme", "shuffle", "registration", "plan", "plan_note"),
    *("setting", "evidence", "scale", "experiment", "policy"),
    *("per_seed", *(f"{part}_per_seed" for part in PARTS)),
    *("track", "label", "option", "value", "score", "uniform_score", "base_score", "warning"),
    *("warm_starts", "per_warm_start"),
)
Cells = dict[str, Any]


class SchemeSettings(BeyondSettings):
    controls: list[tuple[str, dict[str, str]]]  # each scheme's, by role
    registration: dict[str, Any]
    tracks: dict[str, str] = Field({})  # by scheme
    swept: dict[str, str] = Field({})  # by scheme: the option of which it has one value


def scheme_table(run: Run[SchemeSettings], results: Results) -> str:
    """Ranked by effect."""
    rows = scheme_rows(run, results, partial(results.per_seed, run.settings.metric))
    adjust_for_multiplicity(rows)
    rows.sort(key=lambda row: -row.get("estimate", -np.inf))
    return csv_text([row | {"rank": rank} for rank, row in enumerate(rows, start=1)], COLUMNS)


def scheme_rows(
    run: Run[SchemeSettings], results: Results, scores_of: Callable[[str], Mapping[str, float]]
) -> list[Cells]:
    """`scores_of` gives an arm's score on each seed on which it did not diverge."""
    return [
        _described(name, roles, run, results)
        | _measured({"scheme": name, BASE: BASE, **roles}, scores_of, results)
        for name, roles in run.settings.controls
    ]


def adjust_for_multiplicity(rows: Sequence[Cells]) -> None:
    """Holm's adjustment, over the schemes that have a test."""
    tested = [row for row in rows if row.get("p_value") is not None]
    for row, adjusted in zip(tested, holm([row["p_value"] for row in tested]), strict=True):
        row["p_holm"] = float(adjusted)


def _measured(
    arms: Mapping[str, str], scores_of: Callable[[str], Mapping[str, float]], results: Results
) -> Cells:
    scores = {role: scores_of(arm) for role, arm in arms.items()}
    seeds = [seed for seed in results.seeds if all(seed in own for own in scores.values())]
    cells: Cells = {"seeds": len(seeds), "verdict": Verdict.INCONCLUSIVE}
    if diverged := [seed for seed in results.seeds if seed not in seeds]:
        cells["note"] = f"an update diverged on seeds {' '.join(diverged)}, left out here"
    if not seeds:
        return cells
    units = {}
    for name, (arm, against) in _CONTRASTS.items():
        gaps = {seed: round(scores[arm][seed] - scores[against][seed], 12) for seed in seeds}
        units[name] = results.per_unit(gaps)
        cells |= interval_cells(name, list(units[name].values()))
        if name != "gain":
            cells[f"{name}_per_seed".removeprefix("estimate_")] = number_list(gaps.values())
    for column, role in (("score", "scheme"), ("uniform_score", "uniform"), ("base_score", BASE)):
        cells[column] = mean_of(scores[role][seed] for seed in seeds)
    if results.warm_starts:
        effects = {unit: round(gap, 6) for unit, gap in units["estimate"].items()}
        cells |= {"warm_starts": len(effects), "per_warm_start": json.dumps(effects)}
    tests = [t_test(list(units[name].values())) for name in ("estimate", "targeting")]
    # Passing takes both tests, so its p-value is the larger of the two.
    if None not in (both := list(map(_p_above, tests))):
        cells["p_value"] = max(p for p in both if p is not None)
    if diverged:  # such seeds are not missing at random, so those that remain cannot decide
        return cells
    notes = []
    verdicts = {judge_direction(test, positive=True) for test in tests}
    if flaw := results.flaw(list(arms.values()), seeds):
        notes.append(flaw)
    elif Verdict.CONTRADICTED in verdicts:
        cells["verdict"] = Verdict.CONTRADICTED
    elif verdicts == {Verdict.SUPPORTED}:
        cells["verdict"] = Verdict.SUPPORTED
    if any(test.t is None for test in tests):
        notes.insert(0, "its gap to a control is the same on every seed, so it cannot pass")
    return cells | {"note": "; ".join(notes)}


def _described(
    name: str, roles: Mapping[str, str], run: Run[SchemeSettings], results: Results
) -> Cells:
    told, seeds = run.settings, results.seeds
    profiles = [read_profile(run.inputs[f"credit/{results.name}/{name}/{seed}"]) for seed in seeds]
    arm = dict(told.experiments)[results.name].arm_settings[name]
    option = told.swept.get(name)
    return {
        **{"id": name, "quantity": f"{name} - {roles['uniform']}", "metric": told.metric},
        **{measure: mean_of(profile[measure] for profile in profiles) for measure in _SHAPE},
        "no_progress_credit": results.no_progress_credit(name, seeds),
        "kl": results.mean_kl(name, seeds),
        **{f"{role}_kl": results.mean_kl(control, seeds) for role, control in roles.items()},
        "diagnostics": _diagnostics([profile["diagnostics"] for profile in profiles]),
        "held_out_set": results.settings["held_out_set"],
        "arms": " ".join(dict.fromkeys([name, *roles.values(), BASE])),
        **{"scheme": arm["scheme"], "shuffle": arm.get("shuffle", "all"), "label": name},
        **{"option": option, "value": option and str(arm["options"][option])},
        **{"track": told.tracks.get(name), "warning": results.without_signal(name)},
        **standing_of(name, told.registration),
        **{"setting": results.setting, "evidence": results.evidence, **results.origin},
    }


def _diagnostics(by_seed: Sequence[Mapping[str, float | None]]) -> str:
    names = dict.fromkeys(name for own in by_seed for name in own)
    means = {name: mean_of(own.get(name) for own in by_seed) for name in names}
    return "; ".join(f"{name} {mean:.3g}" for name, mean in means.items() if mean is not None)


def _p_above(test: TTest) -> float | None:
    """The two-sided p-value, or 1 where the scheme is behind."""
    return test.p_value if test.p_value is None or test.estimate > 0 else 1.0
