"""The pilot: can this scale see an effect at all? It compares no arm with another."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np
from pydantic import Field

from turncredit.results.csv_file import Cells, Row, csv_text, read_table
from turncredit.results.experiment import METRICS, Results, Run, Tables, TargetSettings
from turncredit.results.target import Provenance, Target, seeds_behind
from turncredit.results.terminal import STYLES, formatted, interval_in, plain_console, plain_table
from turncredit.settings.claims import BASE, Metric
from turncredit.statistics.inference import Floats, t_test
from turncredit.wording import counted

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
    negated: str  # the arm that is trained the wrong way
    success: dict[str, tuple[float, float]] = Field({})  # what each experiment wants of its base
    parents: dict[str, str] = Field({})  # by null setting: the experiment that it is weakened from


def _tables(run: Run[PilotSettings]) -> Tables:
    return {"pilot.csv": lambda: csv_text(list(_all_rows(run)), _COLUMNS)}


def _all_rows(run: Run[PilotSettings]) -> Iterator[Row]:
    told = run.settings
    for name, results in run.experiments.items():
        parent = run.experiments.get(told.parents.get(name, ""))
        yield from pilot_rows(
            results, told.negated, told.success.get(name, BASE_SUCCESS_RANGE), parent
        )


def pilot_rows(
    results: Results,
    negated: str,
    success: tuple[float, float] = BASE_SUCCESS_RANGE,
    parent: Results | None = None,
) -> Iterator[Row]:
    """A diverged update makes each row that rests on it empty, and unmet."""
    arms = [arm for arm in results.arms if arm != negated]

    def per_seed(metric: Metric, arm: str) -> Floats:
        scores = results.scores[metric, arm].values()
        return np.array([fmean(tasks.values()) if tasks else np.nan for tasks in scores])

    def row(name: str, values: Floats, criterion: str | tuple[float, float] | None) -> Row:
        units = results.per_unit(dict(zip(results.seeds, values.tolist(), strict=True)))
        test = t_test(list(units.values())) if np.isfinite(values).all() else None
        low, high = (test and test.ci95) or (None, None)
        met = None
        if isinstance(criterion, tuple):
            met = test is not None and criterion[0] <= test.estimate <= criterion[1]
            criterion = "from {:g} to {:g}".format(*criterion)
        elif criterion == "interval above 0":
            met = low is not None and low > 0
        elif criterion == "interval below 0":
            met = high is not None and high < 0
        return {
            **{"id": name, "estimate": test.estimate if test else None},
            **{"ci_low": low, "ci_high": high, "seeds": len(values)},
            **{"criterion": criterion, "met": met, **results.origin},
        }

    def over_arms(diagnostic: str) -> Floats:
        runs = [[results.training[arm, seed][diagnostic] for seed in results.seeds] for arm in arms]
        means: Floats = np.array(runs, dtype=np.float64).mean(axis=0)
        return means

    if results.is_fine_tuned or results.warm_starts:
        is_tuned = results.is_fine_tuned
        yield row(
            "base_support", per_seed("support", BASE), BASE_SUPPORT_RANGE if is_tuned else None
        )
        yield row("base_success", per_seed("success", BASE), None if is_tuned else success)
        yield row(
            "groups_with_variance", over_arms("groups_with_variance"), None if parent else MOST
        )
        yield row("mean_kl", over_arms("kl"), None)
    else:
        yield row("base_success", per_seed("success", BASE), success)
        paper = PAPER_KL_RANGES.get(results.benchmark, PAPER_KL_RANGE)
        yield row("mean_kl", over_arms("kl"), paper)
    for metric in METRICS:
        base = per_seed(metric, BASE)
        gain = np.mean([per_seed(metric, arm) for arm in arms], axis=0) - base
        # A null setting must really be weaker than the one that it is weakened from.
        weaker = parent and (
            -1,
            round(parent.mean_gain(metric, [a for a in parent.arms if a != negated]) / 2, 4),
        )
        yield row(f"mean_gain_{metric}", gain, weaker or "interval above 0")
        harmed = None if parent else "interval below 0"
        yield row(f"negated_gain_{metric}", per_seed(metric, negated) - base, harmed)
        yield row(f"margin_{metric}", gain / 4, None)


def _provenance(table: str, cells: Cells, settings: PilotSettings) -> Provenance:
    experiment, seeds, negated = (
        cells["experiment"],
        seeds_behind(cells, settings),
        settings.negated,
    )
    arms = [arm for arm in dict(settings.experiments)[experiment].arms if arm != negated]
    check, _, metric = cells["id"].rpartition("_")
    over_seeds = f", averaged over {counted(len(seeds), 'pilot seed')}, with a t interval"
    of_updates = {"kl": "the arms' mean KL", "variance": "the share of groups whose rewards vary"}
    if metric in of_updates:
        return Provenance(of_updates[metric] + over_seeds, experiment, "train", arms, seeds)
    statistic, used = {
        "base": ("the base's", [BASE]),
        "mean_gain": ("the arms' mean gain over the base in", [*arms, BASE]),
        "margin": ("a quarter of the arms' mean gain over the base in", [*arms, BASE]),
        "negated_gain": (f"{negated} - {BASE} in", [negated, BASE]),
    }[check]
    return Provenance(
        f"{statistic} {metric}{over_seeds}", experiment, "evaluate", used, seeds, metric
    )


def _show(results: Path) -> None:
    rows, console = read_table(path := results / "pilot.csv"), plain_console()
    for origin in dict.fromkeys((row["experiment"], row["policy"], row["scale"]) for row in rows):
        console.print("\nPilot ({}): {}, {}, scale {}.".format(path, *origin), style="bold")
        table = plain_table("id", "estimate", "95% interval", "criterion", "met")
        for row in rows:
            if row["experiment"] == origin[0]:
                cells = formatted(row["estimate"], ".3g"), interval_in(row, ".3g"), row["criterion"]
                table.add_row(row["id"], *cells, row["met"], style=STYLES.get(row["met"]))
        console.print(table)


TARGET = Target(
    PilotSettings, lambda study: ["pilot.csv"], _tables, show=_show, provenance=_provenance
)
