"""Estimate how much a verifier must see before crediting single turns beats plain GRPO.

What it sees is measured by V_d, the share of an episode's steps that it grades.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from turncredit.statistics.inference import Floats


@dataclass(frozen=True)
class Crossover:
    """The verifier density at which per-turn credit overtakes plain GRPO, with its 95% interval.

    That density, V_d, is the share of an episode's steps that the verifier grades. A value is
    infinite if per-turn credit is still behind at the greatest density that was tried.
    """

    value: float
    low: float
    high: float


def crossover(vd: Floats, gaps: Floats, draws: int, rng: np.random.Generator) -> Crossover:
    """Find the verifier density from which per-turn (targeted) credit beats plain (uniform) GRPO.

    That density, V_d, is the share of an episode's steps that the verifier grades. The mean gap's
    crossing of 0 is interpolated, and its 95% interval comes from resampling seeds.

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
    """For each row of `curves`, interpolate the x from which it stays at or above 0.

    `vd` has the x values, ascending, and `curves` the shape (curves, points). A curve that is never
    below 0 gives the first x, and one that ends below 0 gives infinity.
    """
    rows, last = np.arange(len(curves)), len(vd) - 1
    behind = last - (curves[:, ::-1] < 0).argmax(axis=1)
    ahead = np.minimum(behind + 1, last)
    below, above = curves[rows, behind], curves[rows, ahead]
    with np.errstate(divide="ignore", invalid="ignore"):
        between = vd[behind] + (vd[ahead] - vd[behind]) * below / (below - above)
    return np.select([(curves >= 0).all(axis=1), behind == last], [vd[0], np.inf], between)
