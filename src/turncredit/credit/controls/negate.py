"""The control that reverses all credit. The pilot uses it to show that it can detect harm."""

from turncredit.credit.group import Floats
from turncredit.episodes.record import Episode


def control(turn_advantages: Floats, episode: Episode) -> Floats:
    """Reverse the sign of each of an episode's turn advantages."""
    return -turn_advantages
