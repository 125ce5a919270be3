"""The control that moves an episode's turn advantages to random turns of that episode.

The credit stays as concentrated as it was, so a comparison shows whether the choice of turns
matters.
"""

from turncredit.credit.group import Floats
from turncredit.episodes.record import Episode
from turncredit.seeding import generator_for


def control(turn_advantages: Floats, episode: Episode) -> Floats:
    """Move an episode's turn advantages to random turns, to test whether their placement matters.

    The permutation is fixed by the episode's seed, its task and its number within its group.
    """
    rng = generator_for("shuffle", episode.seed, episode.task_id, episode.replicate)
    return rng.permutation(turn_advantages)
