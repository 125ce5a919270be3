"""Sampling noise as a pure function of (seed, position, token), whatever else is in the batch.

Tokens are drawn by the Gumbel-max trick. Two policies that meet the same noise then pick the same
token unless their probabilities really differ, which is what pairs the arms in evaluation.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


def gumbel_noise(seeds: Sequence[int], position: int, vocabulary: int) -> NDArray[np.float64]:
    """Standard Gumbel noise, one row a seed."""
    # SplitMix64, because NumPy's generators cannot advance many streams in one call.
    counters = np.arange(
        position * vocabulary + 1, (position + 1) * vocabulary + 1, dtype=np.uint64
    )
    bits = np.array(seeds, dtype=np.uint64)[:, None] + counters * _GOLDEN_GAMMA
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> 31
    uniform = ((bits >> 12).astype(np.float64) + 0.5) / 2.0**52  # never 0 or 1
    noise: NDArray[np.float64] = -np.log(-np.log(uniform))
    return noise
