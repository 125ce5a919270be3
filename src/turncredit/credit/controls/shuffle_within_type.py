"""The control that shuffles advantages among turns with tool calls, and among those without."""

import numpy as np

from turncredit.credit.group import Floats
from turncredit.episodes.record import Episode
from turncredit.seeding import generator_for


def control(turn_advantages: Floats, episode: Episode) -> Floats:
    """Permute an episode's advantages among its turns with calls, and among those without."""
    rng = generator_for("shuffle", episode.seed, episode.task_id, episode.replicate)
    calling = np.array([bool(turn.calls) for turn in episode.turns], dtype=bool)
    shuffled = turn_advantages.copy()
    for alike in (calling, ~calling):
        shuffled[alike] = rng.permutation(turn_advantages[alike])
    return shuffled
