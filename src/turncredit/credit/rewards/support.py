"""The dense reward S: the share of the reference solution's changes that an episode made.

Database fields that the reference solution creates count, as well as those that it alters.
"""

from turncredit.episodes.record import Episode


def reward(episode: Episode) -> float:
    """Return the verifier's partial-credit score at the end of the episode, from 0 to 1."""
    return episode.training_support
