"""The control that evens out an episode's credit, which is what a shuffle does on average."""

import numpy as np

from turncredit.credit.group import Floats
from turncredit.episodes.record import Episode


def control(turn_advantages: Floats, episode: Episode) -> Floats:
    """Share the sum of an episode's turn advantages evenly among its turns."""
    if len(set(turn_advantages)) <= 1:  # their mean could differ from them in the last bit
        return turn_advantages
    return np.full_like(turn_advantages, turn_advantages.sum() / len(turn_advantages))
