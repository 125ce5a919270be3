"""What a credit scheme is given, and the two pieces of arithmetic that schemes share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from turncredit.episodes.record import Episode

Floats = NDArray[np.float64]
# One advantage a turn, or None for an episode in which the scheme finds no turn to credit.
TurnAdvantages = Floats | None

_EPSILON = 1e-6


@dataclass(frozen=True)
class Group:
    """The episodes of one task, with their rewards R and group-normalised advantages A."""

    episodes: Sequence[Episode]
    rewards: Floats
    advantages: Floats


def normalise(rewards: ArrayLike) -> Floats:
    """A = (R − mean) / (population standard deviation + 1e-6); exactly 0 if all R are equal."""
    values = np.asarray(rewards, dtype=np.float64)  # None becomes NaN
    if not np.isfinite(values).all():
        index = int(np.argmin(np.isfinite(values)))
        raise ValueError(f"the reward of episode {index} in the group is missing or not finite")
    if np.ptp(values) == 0:
        return np.zeros_like(values)
    return (values - float(values.mean())) / (float(values.std()) + _EPSILON)


def split(advantage: float, weights: ArrayLike) -> TurnAdvantages:
    """Share `advantage` among turns in proportion to non-negative `weights`."""
    shares = np.asarray(weights, dtype=np.float64)
    return advantage * (shares / shares.sum()) if shares.any() else None
