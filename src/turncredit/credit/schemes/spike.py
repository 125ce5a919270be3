"""The credit scheme that puts an episode's whole advantage on one turn.

That is the turn that raised the verifier's score most, or the last of equals.
"""

import numpy as np

from turncredit.credit.group import Floats, Group, TurnAdvantages, split_by
from turncredit.episodes.record import Episode


def credit(group: Group) -> list[TurnAdvantages]:
    """Put each episode's whole advantage on the turn that raised the verifier's score most."""
    return split_by(group, _peak)


def _peak(episode: Episode) -> Floats:
    deltas = episode.progress_deltas.round(9)  # equal shares can differ by rounding
    weights = np.zeros(len(deltas))
    if (deltas > 0).any():
        weights[np.flatnonzero(deltas == deltas.max())[-1]] = 1
    return weights
