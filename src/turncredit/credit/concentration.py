"""Two measures of how unevenly an episode's credit lies on its turns."""

import numpy as np
from numpy.typing import ArrayLike


def effective_turns(turn_advantages: ArrayLike) -> float | None:
    """Count the turns that effectively share an episode's credit, as (Σ|a|)² / Σa².

    Args:
        turn_advantages: One episode's advantages a, of shape (turns,).

    Returns:
        1 if one turn has all the credit, n if n turns share it equally, and None if all are 0.
    """
    sizes = np.abs(np.asarray(turn_advantages, dtype=np.float64))
    return float(1 / np.square(sizes / sizes.sum()).sum()) if sizes.any() else None


def gini(turn_advantages: ArrayLike) -> float | None:
    """Compute the Gini coefficient of the sizes of an episode's turn advantages.

    Args:
        turn_advantages: One episode's advantages, of shape (turns,).

    Returns:
        0 if all turns have equal credit, 1 − 1/n if one of n has it all, and None if all are 0.
    """
    sizes = np.abs(np.asarray(turn_advantages, dtype=np.float64))
    if not sizes.any():
        return None
    return float(np.abs(sizes[:, None] - sizes).mean() / (2 * sizes.mean()))
