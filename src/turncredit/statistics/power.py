"""Plan a study: which effect a paired t test can detect, and with how many seeds."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from turncredit.statistics.contrast import differences
from turncredit.statistics.inference import Floats

POWER = 0.8
MAX_SEEDS = 100_000

_QUANTILES = (np.arange(200) + 0.5) / 200


def detectable_effect(noise: float, seeds: int) -> float | None:
    """Return the least effect that a paired t test detects with 80% power, or None for one seed.

    `noise` is the standard deviation of the paired difference over seeds.
    """
    if seeds < 2:
        return None
    critical = special.stdtrit(seeds - 1, 0.975)
    return float(noise * special.nctdtrinc(seeds - 1, 1 - POWER, critical) / np.sqrt(seeds))


def task_variance(gaps: Floats) -> float:
    """Estimate the noise variance of the difference between two methods' scores on one task.

    `gaps` has those differences, with shape (seeds, tasks). Each seed's and each task's mean is
    removed first.
    """
    # What a task adds on every seed is part of the effect on these tasks, and is no noise.
    residuals = gaps - gaps.mean(axis=1, keepdims=True) - gaps.mean(axis=0) + gaps.mean()
    return float(np.square(residuals).sum() / max((len(gaps) - 1) * (gaps.shape[1] - 1), 1))


@dataclass(frozen=True)
class Pilot:
    """The noise in two training methods' score difference in a pilot, for planning a larger study.

    A small pilot may have been lucky, so power is averaged over the variances that could have
    given it. Power is the chance that the 95% interval lies wholly on the effect's side.
    """

    seeds: int
    tasks: int
    seed_variance: float  # of the per-seed difference
    task_variance: float  # of one task's difference within a seed, which more tasks average away

    @classmethod
    def from_scores(cls, arm: ArrayLike, against: ArrayLike) -> "Pilot":
        """Measure the noise between two training methods (arms) from a pilot's held-out scores.

        Where seeds share a trained model, pass each model's mean. The plan is then in models.

        Args:
            arm: One arm's scores, with shape (seeds,) or (seeds, tasks).
            against: The other arm's scores, with the same shape and in the same order.
        """
        gaps = differences(arm, against)
        (seeds, tasks), per_seed = gaps.shape, gaps.mean(axis=1)
        if seeds < 2 or np.ptp(per_seed.round(12)) == 0:
            raise ValueError("a pilot needs at least two seeds whose differences vary")
        return cls(seeds, tasks, float(per_seed.var(ddof=1)), task_variance(gaps))

    def power(self, effect: float, seeds: int, tasks: float | None = None) -> float:
        """Return the chance that a study detects a true difference between the two methods.

        Args:
            effect: The true mean difference.
            seeds: The study's number of seeds.
            tasks: The study's number of held-out tasks, each evaluated as in the pilot. By
                default the study has as many as the pilot.
        """
        if not np.isfinite(effect) or not (tasks is None or tasks > 0):
            raise ValueError("expected a finite effect, and a positive number of tasks")
        if self.tasks == 1 and tasks not in (None, 1):
            raise ValueError("planning tasks needs a pilot of seeds × tasks")
        if seeds < 2:
            return 0.0
        freedom = self.seeds - 1
        totals = self.seed_variance * freedom / special.chdtri(freedom, _QUANTILES)
        # Evaluation cannot explain more than all of the variance.
        from_tasks = np.minimum(self.task_variance / self.tasks, totals)
        variances = totals - from_tasks + from_tasks * self.tasks / (tasks or self.tasks)
        shifts = (abs(effect) * np.sqrt(seeds / variances)).clip(max=1e3)
        misses = special.nctdtr(seeds - 1, shifts, special.stdtrit(seeds - 1, 0.975))
        return float(1 - np.nan_to_num(misses).mean())  # NaN where a miss is all but impossible

    def seeds_needed(
        self, effect: float, tasks: float | None = None, power: float = POWER
    ) -> int | None:
        """Return the fewest seeds that detect a true difference, or None if 100,000 would not.

        Args:
            effect: The true mean difference.
            tasks: The study's number of held-out tasks, by default the pilot's.
            power: The wanted chance of detection.
        """
        _require_chance(power)
        counts = range(MAX_SEEDS + 1)
        found = bisect_left(counts, power, key=lambda seeds: self.power(effect, seeds, tasks))
        return found if found in counts else None

    def smallest_effect(
        self, seeds: int, tasks: float | None = None, power: float = POWER
    ) -> float:
        """Return the smallest true difference between the two methods that a study detects.

        Args:
            seeds: The study's number of seeds.
            tasks: The study's number of held-out tasks, by default the pilot's.
            power: The wanted chance of detection.
        """
        from scipy.optimize import brentq  # slow to import

        _require_chance(power)
        if seeds < 2:
            raise ValueError("one seed gives no interval")
        most = 1e6 * np.sqrt(self.seed_variance)
        return float(brentq(lambda e: self.power(e, seeds, tasks) - power, 0, most, maxiter=500))


def _require_chance(power: float) -> None:
    if not 0.05 <= power < 1:
        raise ValueError(f"expected a power from 0.05 to under 1, but got {power}")
