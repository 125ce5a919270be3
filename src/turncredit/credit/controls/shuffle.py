"""The control that keeps a scheme's values, and so its concentration, but picks turns at random."""

from turncredit.credit.group import Floats
from turncredit.episodes.record import Episode
from turncredit.seeding import generator_for


def control(turn_advantages: Floats, episode: Episode) -> Floats:
    """Permute an episode's turn advantages, in an order fixed by its seed, task and replicate."""
    rng = generator_for("shuffle", episode.seed, episode.task_id, episode.replicate)
    return rng.permutation(turn_advantages)
