"""Simulate how often each statistical test errs: `python -m turncredit.statistics.calibration`.

Effects that two compared methods share cancel in a paired difference, so only their own noise is
simulated. `turncredit.results.calibration` simulates whole studies, through the rules that decide
the verdicts on the paper's claims.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from turncredit.seeding import generator_for
from turncredit.statistics import inference
from turncredit.statistics.inference import Verdict, t_test

EXPERIMENTS = 2000
_TASKS = 19
_MARGIN = 0.03
# Standard deviations of a difference, on the paper's scale. Its seeds then vary by about 0.058.
_BY_SEED, _BY_TASK, _BY_CELL = 0.04, 0.05, 0.18
SPREADS = ((1, 1, 1, 1, 1), (1, 1.5, 2, 3, 4), (5, 1, 1, 1, 1), (4, 1, 1, 1, 4), (1, 4, 4, 4, 1))


class ErrorRates(NamedTuple):
    """The share of simulated experiments in which each test gives a wrong answer."""

    direction: float  # a direction is supported or contradicted, though there is none
    false_equivalence: float  # no difference is supported, though it is as large as the margin
    false_difference: float  # no difference is contradicted, though there is none
    wilcoxon: float  # the one-sided test over task–seed pairs gives p < 0.05


def error_rates(seeds: int, null_for_these_tasks: bool = True) -> ErrorRates:
    """Simulate comparisons of two equally good methods over `seeds` seeds, and count test errors.

    The methods are equal on the held-out tasks, which is what verdicts are about. If
    `null_for_these_tasks` is false, they are equal only on average over all possible tasks.
    """
    rng, errors = generator_for("calibration", seeds), []
    for _ in range(EXPERIMENTS):
        by_task = rng.normal(0, _BY_TASK, _TASKS)
        if null_for_these_tasks:
            by_task -= by_task.mean()
        by_seed = rng.normal(0, _BY_SEED, (seeds, 1))
        differences = by_task + by_seed + rng.normal(0, _BY_CELL, (seeds, _TASKS))
        per_seed = differences.mean(axis=1)
        at_zero, at_margin = t_test(per_seed), t_test(per_seed + _MARGIN)
        errors.append(
            [
                inference.judge_direction(at_zero, positive=True) is not Verdict.INCONCLUSIVE,
                inference.judge_no_difference(at_margin, _MARGIN) is Verdict.SUPPORTED,
                inference.judge_no_difference(at_zero, _MARGIN) is Verdict.CONTRADICTED,
                (inference.wilcoxon_p(list(differences), "greater") or 1) < 0.05,
            ]
        )
    return ErrorRates(*np.mean(errors, axis=0).tolist())


def false_slopes(spreads: Sequence[float], models: int = 6, studies: int = EXPERIMENTS) -> float:
    """Simulate how often the slope test finds a trend, at the 5% level, where there is none.

    Each of the `studies` has `models` points at each level of x, and `spreads` gives the noise's
    standard deviation at each level.
    """
    x = np.repeat(np.linspace(0, 1, len(spreads)), models)
    rng = generator_for("calibration", "slope")
    flat = rng.normal(0, np.repeat(spreads, models), (studies, len(x)))
    return float(np.mean([inference.excludes_zero(inference.slope_test(x, y)) for y in flat]))


if __name__ == "__main__":
    print("null", "seeds", *ErrorRates._fields, sep="\t")
    for scope, these in (("these tasks", True), ("all tasks", False)):
        for count in (5, 12, 32):
            print(scope, count, *(f"{rate:.1%}" for rate in error_rates(count, these)), sep="\t")
    print("\nstandard deviation by level", "false slopes", sep="\t")
    for spreads in SPREADS:
        print(spreads, f"{false_slopes(spreads, studies=10_000):.1%}", sep="\t")
