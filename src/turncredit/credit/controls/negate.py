"""The control that flips the sign of every advantage, to check that a run can detect harm."""

from turncredit.credit.group import Floats
from turncredit.episodes.record import Episode


def control(turn_advantages: Floats, episode: Episode) -> Floats:
    """Reverse the sign of each of an episode's turn advantages."""
    return -turn_advantages
