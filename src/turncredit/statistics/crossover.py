"""Estimate the V_d at which targeted credit overtakes uniform credit."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from turncredit.statistics.inference import Floats


@dataclass(frozen=True)
class Crossover:
    """The V_d at which targeted credit overtakes uniform credit, with its 95% interval.

    A value is infinite if targeted credit is still behind at the greatest V_d that was tried.
    """

    value: float
    low: float
    high: float


def crossover(vd: Floats, gaps: Floats, draws: int, rng: np.random.Generator) -> Crossover:
    """Find the V_d at which the mean gap turns positive, with an interval from resampling seeds.

    Args:
        vd: The values of V_d that were tried, ascending, with shape (points,).
        gaps: The targeted arm's score less the uniform arm's, with shape (seeds, points).
        draws: The number of resamples.
        rng: The source of the resamples.
    """
    seeds = len(gaps)
    resampled = rng.multinomial(seeds, np.full(seeds, 1 / seeds), draws) @ gaps / seeds
    # Plain percentiles are too narrow for few seeds, so they are widened as a t interval is.
    tail = ndtr(stdtrit(seeds - 1, 0.025) * np.sqrt(seeds / (seeds - 1))) if seeds > 1 else 0
    # No interpolation, which would be undefined beside an infinite value.
    low, high = np.quantile(crossings(vd, resampled), [tail, 1 - tail], method="nearest").tolist()
    return Crossover(float(crossings(vd, gaps.mean(axis=0, keepdims=True))[0]), low, high)


def crossings(vd: Floats, curves: Floats) -> Floats:
    """For each curve of shape (points,), interpolate the V_d from which it stays at or above 0."""
    rows, last = np.arange(len(curves)), len(vd) - 1
    behind = last - (curves[:, ::-1] < 0).argmax(axis=1)
    ahead = np.minimum(behind + 1, last)
    below, above = curves[rows, behind], curves[rows, ahead]
    with np.errstate(divide="ignore", invalid="ignore"):
        between = vd[behind] + (vd[ahead] - vd[behind]) * below / (below - above)
    return np.select([(curves >= 0).all(axis=1), behind == last], [vd[0], np.inf], between)
