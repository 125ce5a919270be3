"""Sampling noise as a pure function of (seed, position, token), whatever else is in the batch.

Tokens are drawn by the Gumbel-max trick. Two policies that get the same noise then pick the same
token unless their probabilities really differ, which takes noise out of their comparison.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_BITS_OF_ONE = np.float64(1).view(np.uint64)
_TOKENS_AT_ONCE = 2**15  # so that the work stays in the processor's cache


def gumbel_argmax(
    logprobs: NDArray[np.float32], seeds: Sequence[int], positions: Sequence[int]
) -> list[int]:
    """Sample a token id from each row of `logprobs` (rows × vocabulary), by the Gumbel-max trick.

    A row's noise depends only on its seed and on the token's position in its turn, and so not on
    what else is in the batch.
    """
    vocabulary, tokens = logprobs.shape[1], []
    step = max(1, _TOKENS_AT_ONCE // vocabulary)
    for rows in (slice(start, start + step) for start in range(0, len(seeds), step)):
        scores = gumbel_noise(seeds[rows], positions[rows], vocabulary)
        scores += logprobs[rows]
        tokens += scores.argmax(axis=1).tolist()
    return tokens


def gumbel_noise(
    seeds: Sequence[int], position: int | Sequence[int], vocabulary: int
) -> NDArray[np.float64]:
    """Return reproducible Gumbel noise for sampling tokens, of shape (len(seeds), vocabulary).

    A row depends only on its seed and on `position`, the index of the token to be sampled within
    its turn. Give one position for all the rows, or one for each.
    """
    # SplitMix64, because NumPy's generators cannot advance many streams in one call.
    skipped = np.array(position, dtype=np.uint64, ndmin=1) * np.uint64(vocabulary) * _GOLDEN_GAMMA
    bits = (np.array(seeds, dtype=np.uint64) + skipped)[:, None] + _increments(vocabulary)
    bits ^= bits >> 30
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> 27
    bits *= np.uint64(0x94D049BB133111EB)
    bits ^= bits >> 31
    # The top 52 bits become the fraction of a number in [1, 2).
    bits >>= 12
    bits |= _BITS_OF_ONE
    uniform = bits.view(np.float64)
    uniform -= 1 - 2.0**-53  # never 0 or 1
    # NumPy's logarithm is vectorised only with AVX-512.
    return torch.from_numpy(uniform).log_().neg_().log_().neg_().numpy()


@cache
def _increments(vocabulary: int) -> NDArray[np.uint64]:
    return np.arange(1, vocabulary + 1, dtype=np.uint64) * _GOLDEN_GAMMA
