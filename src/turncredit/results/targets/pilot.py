"""Make pilot.csv, which checks on tuning seeds that the experiments could show an effect.

It asks whether the base policy is neither too weak nor too strong, and whether updates help. It
compares no arm with another.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from pydantic import Field

from turncredit.results.csv_file import Cells, distinct, read_table, where
from turncredit.results.estimate_row import EstimateRow, table_text
from turncredit.results.experiment import METRICS, Results, Run, Tables, TargetSettings
from turncredit.results.render import column, print_tables, tabulate, with_interval
from turncredit.results.target import Provenance, Target, seeds_behind
from turncredit.settings.claims import Metric
from turncredit.settings.evaluations import BASE
from turncredit.statistics.inference import Floats, t_test
from turncredit.wording import counted

Criterion = tuple[float, float] | str | None  # a range for the estimate, or a side for the interval
BASE_SUCCESS_RANGE = (0.30, 0.60)
BASE_SUPPORT_RANGE = (0.2, 0.7)  # of a fine-tuned policy
MOST = (0.5, 1.0)
# For BFCL the paper gives one figure, 6e-3. The factor of two around it is ours.
PAPER_KL_RANGES = {"bfcl": (3e-3, 1.2e-2)}
PAPER_KL_RANGE = (5e-4, 1.1e-3)
_COLUMNS = (
    *("id", "estimate", "ci_low", "ci_high", "seeds", "criterion", "met"),
    *("scale", "experiment", "policy"),
)


class PilotSettings(TargetSettings):
    """The settings for the checks of a pilot: a tuning run on seeds that are never reported."""

    negated: str  # the arm that is trained the wrong way
    success: dict[str, tuple[float, float]] = Field({})  # what each experiment wants of its base
    parents: dict[str, str] = Field({})  # by null setting: the experiment that it is weakened from


def _tables(run: Run[PilotSettings]) -> Tables:
    settings, rows = run.settings, list[EstimateRow]()
    for name, results in run.experiments.items():
        parent = run.experiments.get(settings.parents.get(name, ""))
        success = settings.success.get(name, BASE_SUCCESS_RANGE)
        rows += pilot_rows(results, settings.negated, success, parent)
    return {"pilot.csv": lambda: table_text(rows, _COLUMNS)}


def pilot_rows(
    results: Results,
    negated: str,
    success: tuple[float, float] = BASE_SUCCESS_RANGE,
    parent: Results | None = None,
) -> Iterator[EstimateRow]:
    """Yield rows that check, on tuning seeds, whether an experiment could show a training effect.

    They cover the base policy's scores, the update's KL, and its gain in score. A check that rests
    on a diverged update is not met.

    Args:
        results: The experiment's results on the tuning seeds.
        negated: The arm that is trained the wrong way, and so should lose to the base policy.
        success: The range in which the base policy's success rate should lie.
        parent: If the experiment is a deliberately weakened copy of another, that one's results.
            The copy's gain must then be at most half of that one's.
    """
    arms = [arm for arm in results.arms if arm != negated]

    def per_seed(metric: Metric, arm: str) -> Floats:
        scores = results.per_seed(metric, arm)
        return np.array([scores.get(seed, np.nan) for seed in results.seeds])

    def over_arms(figure: str) -> Floats:
        runs = [[results.training[arm, seed][figure] for seed in results.seeds] for arm in arms]
        return np.asarray(np.array(runs, dtype=np.float64).mean(axis=0))

    check = partial(_checked, results)
    if results.is_fine_tuned or results.warm_starts:
        tuned = results.is_fine_tuned
        yield check(
            "base_support", per_seed("support", BASE), BASE_SUPPORT_RANGE if tuned else None
        )
        yield check("base_success", per_seed("success", BASE), None if tuned else success)
        varying = over_arms("groups_with_variance")
        yield check("groups_with_variance", varying, None if parent else MOST)
        yield check("mean_kl", over_arms("kl"), None)
    else:
        yield check("base_success", per_seed("success", BASE), success)
        paper = PAPER_KL_RANGES.get(results.benchmark, PAPER_KL_RANGE)
        yield check("mean_kl", over_arms("kl"), paper)
    for metric in METRICS:
        base = per_seed(metric, BASE)
        gain = np.mean([per_seed(metric, arm) for arm in arms], axis=0) - base
        wanted: Criterion = "interval above 0"
        if parent:  # a null setting must really be weaker than the one that it is weakened from
            pairs = (parent.paired(metric, arm, BASE) for arm in parent.arms if arm != negated)
            wanted = (-1, round(fmean(gap for paired in pairs for gap in paired.per_seed) / 2, 4))
        yield check(f"mean_gain_{metric}", gain, wanted)
        harm = per_seed(metric, negated) - base
        yield check(f"negated_gain_{metric}", harm, None if parent else "interval below 0")
        yield check(f"margin_{metric}", gain / 4, None)


def _checked(results: Results, name: str, values: Floats, criterion: Criterion) -> EstimateRow:
    """Make a results row of the mean of `values`, one a seed, and whether it meets `criterion`.

    The criterion is a range for the mean, "interval above 0", "interval below 0", or None.
    """
    row = EstimateRow(id=name, seeds=len(values), details={**results.origin})
    if np.isfinite(values).all():
        units = results.per_unit(dict(zip(results.seeds, values.tolist(), strict=True)))
        test = t_test(list(units.values()))
        row.estimate, row.interval = test.estimate, test.ci95
    if isinstance(criterion, tuple):
        met = row.estimate is not None and criterion[0] <= row.estimate <= criterion[1]
        row.details |= {"criterion": "from {:g} to {:g}".format(*criterion), "met": met}
    elif criterion:
        low, high = row.interval or (0, 0)
        met = low > 0 if criterion == "interval above 0" else high < 0
        row.details |= {"criterion": criterion, "met": met}
    return row


def _provenance(table: str, cells: Cells, settings: PilotSettings) -> Provenance:
    experiment, negated = cells["experiment"], settings.negated
    seeds = seeds_behind(cells, settings)
    arms = [arm for arm in dict(settings.experiments)[experiment].arms if arm != negated]
    check, _, metric = cells["id"].rpartition("_")
    over_seeds = f", averaged over {counted(len(seeds), 'pilot seed')}, with a t interval"
    of_updates = {"kl": "the arms' mean KL", "variance": "the share of groups whose rewards vary"}
    if metric in of_updates:
        return Provenance(of_updates[metric] + over_seeds, experiment, arms, seeds, stage="train")
    statistic, used = {
        "base": ("the base's", [BASE]),
        "mean_gain": ("the arms' mean gain over the base in", [*arms, BASE]),
        "margin": ("a quarter of the arms' mean gain over the base in", [*arms, BASE]),
        "negated_gain": (f"{negated} - {BASE} in", [negated, BASE]),
    }[check]
    return Provenance(f"{statistic} {metric}{over_seeds}", experiment, used, seeds, metric)


def _show(results: Path) -> None:
    rows = read_table(path := results / "pilot.csv")
    layout = {"id": column("id"), "estimate [95% interval]": lambda row: with_interval(row, ".3g")}
    layout |= {"criterion": column("criterion"), "met": column("met")}
    for experiment in distinct(rows, "experiment"):
        checks = where(rows, experiment=experiment)
        caption = "{experiment}, {policy}, scale {scale}.".format_map(checks[0])
        print_tables([tabulate(f"Pilot ({path}): {caption}", checks, layout)])


TARGET = Target(
    PilotSettings, lambda study: ["pilot.csv"], _tables, show=_show, provenance=_provenance
)
