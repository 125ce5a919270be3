"""Statistical tests on the paired differences of two methods' scores, and verdicts from them.

Differences that are all equal give no t, and decide nothing: an update that did nothing gives them.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Floats = NDArray[np.float64]
Interval = tuple[float, float]

_VALUES_PER_BLOCK = 2_000_000
_FEW_SEEDS = 128


@dataclass(frozen=True)
class TTest:
    """An estimate, such as a mean difference over seeds, with its t intervals and its t test.

    The intervals are None for a single seed. `t` and `p_value` are None if all values are equal.
    """

    estimate: float
    ci95: Interval | None = None
    ci90: Interval | None = None
    t: float | None = None
    p_value: float | None = None  # two-sided


def t_test(per_seed: ArrayLike) -> TTest:
    """Test whether the mean of one value for each seed is 0, and give its t intervals."""
    values = np.asarray(per_seed, dtype=np.float64)
    mean, freedom = float(values.mean()), len(values) - 1
    if freedom < 1:
        return TTest(mean)
    if np.ptp(values) == 0:
        return TTest(mean, (mean, mean), (mean, mean))
    return _tested(mean, float(values.std(ddof=1) / np.sqrt(len(values))), freedom)


def slope_test(x: Floats, y: Floats) -> TTest:
    """Test whether the least-squares slope of `y` on `x` is 0, and give Welch's intervals.

    The points at each level of `x` have a variance of their own, so each level needs two points.
    The degrees of freedom are Satterthwaite's.
    """
    levels, counts = np.unique(x, return_counts=True)
    if len(levels) < 2:
        return TTest(0.0)
    centred = x - x.mean()
    slope = float(centred @ y / (centred @ centred))
    if counts.min() < 2:
        return TTest(slope)
    variances = np.array([y[x == level].round(12).var(ddof=1) for level in levels])
    # What each level adds to the slope's variance.
    added = counts * variances * np.square((levels - x.mean()) / (centred @ centred))
    if (error := float(np.sqrt(added.sum()))) < 1e-12:
        return TTest(slope)
    return _tested(slope, error, float(error**4 / np.sum(added**2 / (counts - 1))))


def _tested(mean: float, error: float, freedom: float) -> TTest:
    def interval(confidence: float) -> Interval:
        half_width = error * float(special.stdtrit(freedom, (1 + confidence) / 2))
        return mean - half_width, mean + half_width

    t = mean / error
    return TTest(
        mean, interval(0.95), interval(0.90), t, 2 * float(special.stdtr(freedom, -abs(t)))
    )


def wilcoxon_p(per_task: Sequence[Floats], alternative: Literal["greater", "less"]) -> float | None:
    """Return the p-value of a one-sided Wilcoxon signed-rank test on two methods' score gaps.

    `per_task` has an array for each seed, with the gap on each task, and all are pooled. Zero gaps
    are left out, and the result is None if no others remain. The test assumes independent gaps,
    which these are not, so its p-value is only reported and decides nothing.
    """
    from scipy.stats import wilcoxon  # takes a second to import

    differences = np.concatenate(per_task)
    if not differences.any():
        return None
    return float(wilcoxon(differences[differences != 0], alternative=alternative).pvalue)


def bootstrap_interval(
    per_task: Sequence[Floats], draws: int, rng: np.random.Generator
) -> Interval:
    """Bootstrap the 95% interval of a mean difference, resampling seeds and then tasks in each.

    `per_task` has an array for each seed, with the difference on each of that seed's tasks.
    """
    resample = _seed_by_seed if len(per_task) <= _FEW_SEEDS else _draw_by_draw
    low, high = np.quantile(resample(per_task, draws, rng), [0.025, 0.975])
    return float(low), float(high)


def _seed_by_seed(per_task: Sequence[Floats], draws: int, rng: np.random.Generator) -> Floats:
    """Return `draws` bootstrap means, resampling seeds and then each one's tasks.

    This version loops over the seeds, which is the quick way for few seeds.
    """
    chosen = rng.integers(len(per_task), size=(draws, len(per_task)))
    means = np.empty(chosen.shape)
    for seed, differences in enumerate(per_task):
        means[chosen == seed] = _resampled_means(differences, int((chosen == seed).sum()), rng)
    return np.asarray(means.mean(axis=1))


def _draw_by_draw(per_task: Sequence[Floats], draws: int, rng: np.random.Generator) -> Floats:
    """Return `draws` bootstrap means, resampling seeds and then each one's tasks.

    This version loops over the draws, which keeps memory small for many seeds.
    """
    sizes = np.array([len(differences) for differences in per_task])
    shares, starts = np.concatenate(per_task) / sizes.repeat(sizes), sizes.cumsum() - sizes
    sums = np.empty(draws)
    for draw in range(draws):
        chosen = rng.integers(len(sizes), size=len(sizes))
        seeds = chosen.repeat(sizes[chosen])
        tasks = (rng.random(len(seeds)) * sizes[seeds]).astype(int)
        sums[draw] = shares[starts[seeds] + tasks].sum()
    return sums / len(sizes)


def _resampled_means(values: Floats, count: int, rng: np.random.Generator) -> Floats:
    means = np.empty(count)
    step = max(1, _VALUES_PER_BLOCK // len(values))
    for start in range(0, count, step):
        block = means[start : start + step]
        block[:] = rng.choice(values, size=(len(block), len(values))).mean(axis=1)
    return means


def holm(p_values: ArrayLike) -> Floats:
    """Adjust p-values for multiple tests, by Holm's step-down method.

    Args:
        p_values: The p-value of each test in a family, with shape (tests,).

    Returns:
        The adjusted p-values, in the same order.
    """
    values = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(values, kind="stable")
    adjusted = np.empty_like(values)
    adjusted[order] = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return adjusted.clip(max=1)


class Verdict(StrEnum):
    """What an experiment says about a claim."""

    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    INCONCLUSIVE = "inconclusive"
    NOT_RUN = "not run"


def is_within(test: TTest, margin: float | None) -> bool:
    """Whether a test's 90% interval lies within ±`margin`, the largest negligible difference.

    It is false without a margin, or if the test has no t value.
    """
    if test.t is None or test.ci90 is None or margin is None:
        return False
    return -margin <= test.ci90[0] and test.ci90[1] <= margin


def excludes_zero(test: TTest) -> bool:
    """Whether a test's 95% interval lies wholly on one side of zero."""
    return test.t is not None and test.ci95 is not None and not test.ci95[0] <= 0 <= test.ci95[1]


def judge_direction(test: TTest, positive: bool, margin: float | None = None) -> Verdict:
    """Judge the claim that a difference is positive, or negative if `positive` is false.

    The side of zero on which the 95% interval lies decides. If that interval holds zero, a 90%
    interval within ±margin contradicts the claim.
    """
    if excludes_zero(test):
        return Verdict.SUPPORTED if (test.estimate > 0) == positive else Verdict.CONTRADICTED
    return Verdict.CONTRADICTED if is_within(test, margin) else Verdict.INCONCLUSIVE


def judge_no_difference(test: TTest, margin: float) -> Verdict:
    """Judge, from a t test of their difference, the claim that two methods score alike.

    A 90% interval within ±margin supports it. Otherwise a 95% interval without zero contradicts it.
    """
    if is_within(test, margin):
        return Verdict.SUPPORTED
    return Verdict.CONTRADICTED if excludes_zero(test) else Verdict.INCONCLUSIVE


def judge_together(verdicts: Collection[Verdict]) -> Verdict:
    """Judge a claim that needs all of these parts to hold. One contradicted part contradicts it."""
    if Verdict.CONTRADICTED in verdicts:
        return Verdict.CONTRADICTED
    return Verdict.SUPPORTED if {*verdicts} == {Verdict.SUPPORTED} else Verdict.INCONCLUSIVE


def judge_quantity(interval: Interval | None, claimed: Interval) -> Verdict:
    """Judge the claim that a quantity lies in a range.

    An interval within that range supports the claim, and one wholly outside contradicts it.
    """
    if interval and claimed[0] <= interval[0] and interval[1] <= claimed[1]:
        return Verdict.SUPPORTED
    if interval and (interval[0] > claimed[1] or interval[1] < claimed[0]):
        return Verdict.CONTRADICTED
    return Verdict.INCONCLUSIVE
