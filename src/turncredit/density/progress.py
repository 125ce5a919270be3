"""Interpret turns' scores, which are either running totals or what each turn added."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Literal

ScoreKind = Literal["cumulative", "per_turn"]

LARGEST_SCORE = 1e100  # so that no sum overflows
_DECIMALS = 12  # so that rounding noise in a sum is no progress


def progress_from(scores: Sequence[float], kind: ScoreKind) -> list[float]:
    """Return the running total after each score, given whether the scores are totals already."""
    totals = scores if kind == "cumulative" else accumulate(scores)
    return [round(total, _DECIMALS) for total in totals]


def kinds_that_fit(scores: Sequence[float], reward: float) -> set[ScoreKind]:
    """Say whether an episode's per-turn `scores` could be running totals, gains, both or neither.

    The set has "cumulative" if the last score is the reward, and "per_turn" if their sum is, each
    to within 2%.
    """
    ends: dict[ScoreKind, float] = {"cumulative": sum(scores[-1:]), "per_turn": sum(scores)}
    return {k for k, end in ends.items() if math.isclose(end, reward, rel_tol=0.02, abs_tol=1e-6)}
