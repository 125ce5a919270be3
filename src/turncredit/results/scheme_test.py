"""Test a credit scheme: its gain over uniform credit, split into three parts, and a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

from pydantic import Field

from turncredit.credit.profile import mean_of, read_profile
from turncredit.results.beyond import BeyondSettings
from turncredit.results.claims import model_cells, standing_of
from turncredit.results.contrasts import ScoresOf, judge, mean_cells, of_seed_scores
from turncredit.results.csv_file import Cell, number_list
from turncredit.results.estimate_row import EstimateRow, adjust_p_values, table_text
from turncredit.results.experiment import Results, Run
from turncredit.settings.claims import Metric
from turncredit.settings.evaluations import BASE
from turncredit.statistics.inference import judge_together

# The effect is the sum of these parts. Each compares the arms in two roles.
PARTS = {
    "episode_weighting": ("all_turns", "uniform"),
    "coverage": ("shuffled", "all_turns"),
    "targeting": ("scheme", "shuffled"),
}
CONTRASTS = {"estimate": ("scheme", "uniform"), **PARTS, "gain": ("scheme", BASE)}
_BUDGETS = ("budget_on_successes", "budget_on_failures")
_SHAPE = ("turns", "effective_turns", "gini", "budget", *_BUDGETS)
_REPORTED = ("no_progress_episodes", "no_progress_credit", "kl")
COLUMNS = (
    *("id", "rank", "verdict", "quantity", "metric", "estimate", "ci_low", "ci_high"),
    *(f"{part}{end}" for part in (*PARTS, "gain") for end in ("", "_low", "_high")),
    *("p_value", "p_holm", *_SHAPE, *(f"uniform_{name}" for name in _BUDGETS), *_REPORTED),
    *("uniform_kl", "all_turns_kl", "shuffled_kl", "diagnostics", "note"),
    *("seeds", "held_out_set", "arms", "scheme", "shuffle", "registration", "plan", "plan_note"),
    *("setting", "evidence", "scale", "experiment", "policy"),
    *("per_seed", *(f"{part}_per_seed" for part in PARTS)),
    *("track", "label", "option", "value", "score", "uniform_score", "base_score"),
    *("all_turns_score", "shuffled_score", "warning", "warm_starts", "per_warm_start"),
)


class SchemeSettings(BeyondSettings):
    """The settings for the table that tests credit schemes against their control arms."""

    table_format: int = 3  # until 2, episode weighting was called length weighting
    controls: list[tuple[str, dict[str, str]]]  # for each scheme, the arm in each control's role
    registration: dict[str, Any]
    tracks: dict[str, str] = Field({})  # by scheme
    swept: dict[str, str] = Field({})  # by scheme: the option of which it has one value


def score_column(role: str) -> str:
    """Name the CSV column for the mean score of a tested scheme, or a control like `shuffled`."""
    return "score" if role == "scheme" else f"{role}_score"


def scheme_table(run: Run[SchemeSettings], results: Results) -> str:
    """Return the CSV text of a test of credit schemes, ranked by their gain over uniform credit."""
    rows = scheme_rows(run, results, partial(results.per_seed, run.settings.metric))
    adjust_p_values(rows)
    rows.sort(key=lambda row: inf if row.estimate is None else -row.estimate)
    for rank, row in enumerate(rows, start=1):
        row.details["rank"] = rank
    return table_text(rows, COLUMNS)


def scheme_rows(
    run: Run[SchemeSettings], results: Results, scores_of: ScoresOf
) -> list[EstimateRow]:
    """Make a results row for each credit scheme, which tests it against its control arms.

    `scores_of` takes an arm's name, and gives its score by seed.
    """
    rows = []
    for name, controls in run.settings.controls:
        arms = {"scheme": name, **controls, BASE: BASE}
        row = _tested(arms, scores_of, results, run.settings.metric)
        row.arms = list(arms.values())
        row.details |= _described(name, controls, run, results)
        rows.append(row)
    return rows


def _tested(
    arms: Mapping[str, str], scores_of: ScoresOf, results: Results, metric: Metric
) -> EstimateRow:
    """Make the row that says whether a credit scheme beats uniform credit and its own shuffle.

    `arms` names the arm in each role: `scheme`, `uniform`, `all_turns`, `shuffled` and `base`.
    """
    found = {arm: scores_of(arm) for arm in arms.values()}
    # All parts rest on the same seeds, so that they add up to the effect.
    seeds = [seed for seed in results.seeds if all(seed in scores for scores in found.values())]
    scores = {arm: {seed: found[arm][seed] for seed in seeds} for arm in found}
    contrasts = {
        name: of_seed_scores(results, metric, arms[role], arms[other], scores.__getitem__)
        for name, (role, other) in CONTRASTS.items()
    }
    effect = contrasts.pop("estimate")
    row = effect.row(arms["scheme"])
    for name, part in contrasts.items():
        row.details |= mean_cells(name, part.test)
        row.details[f"{name}_per_seed"] = number_list(part.by_seed.values()) if seeds else None
    for role, arm in arms.items():
        row.details[score_column(role)] = mean_of(scores[arm].values())
    if not seeds:
        row.per_seed = None
    elif results.warm_starts:
        row.details |= model_cells(effect, results)

    flaw = results.flaw(list(arms.values()), seeds)
    both = [replace(contrast, flaw=flaw) for contrast in (effect, contrasts["targeting"])]
    row.verdict = judge_together([judge(contrast, "positive")[0] for contrast in both])
    # Passing takes both tests, so the p-value is the larger of the two, or 1 if either is behind.
    tests = [contrast.test for contrast in both if contrast.test]
    p_values = [t.p_value if t.estimate > 0 else 1.0 for t in tests if t.p_value is not None]
    row.p_value = max(p_values) if len(p_values) == 2 else None
    if effect.diverged:
        row.note = f"an update diverged on seeds {' '.join(effect.diverged)}, left out here"
    else:
        constant = "its gap to a control is the same on every seed, so it cannot pass"
        row.note = "; ".join(filter(None, [constant if row.p_value is None else None, flaw]))
    return row


def _described(
    name: str, controls: Mapping[str, str], run: Run[SchemeSettings], results: Results
) -> dict[str, Cell]:
    """Return the descriptive cells of a credit scheme's row in a results table.

    They give its settings, how concentrated its credit was (such as the Gini coefficient over
    turns), training diagnostics such as KL, and whether its test was pre-registered.
    """
    settings = run.settings
    profiles, uniforms = (
        [read_profile(run.inputs[f"credit/{results.name}/{arm}/{seed}"]) for seed in results.seeds]
        for arm in (name, controls["uniform"])
    )
    arm = dict(settings.experiments)[results.name].arm_settings[name]
    option = settings.swept.get(name)
    return {
        **{measure: mean_of(profile.get(measure) for profile in profiles) for measure in _SHAPE},
        **{f"uniform_{key}": mean_of(p.get(key) for p in uniforms) for key in _BUDGETS},
        **{report: results.mean_report(report, name) for report in _REPORTED},
        **{f"{role}_kl": results.mean_report("kl", arm) for role, arm in controls.items()},
        "diagnostics": _diagnostics([profile["diagnostics"] for profile in profiles]),
        "held_out_set": results.settings["held_out_set"],
        **{"scheme": arm["scheme"], "shuffle": arm.get("shuffle", "all"), "label": name},
        **{"option": option, "value": option and str(arm["options"][option])},
        **{"track": settings.tracks.get(name), "warning": results.without_signal(name)},
        **standing_of(name, settings.registration),
    }


def _diagnostics(by_seed: Sequence[Mapping[str, float | None]]) -> str:
    names = dict.fromkeys(name for reported in by_seed for name in reported)
    means = {name: mean_of(reported.get(name) for reported in by_seed) for name in names}
    return "; ".join(f"{name} {mean:.3g}" for name, mean in means.items() if mean is not None)
