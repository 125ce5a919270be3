"""The dense reward S: the share of gold's changes that were made, created fields included."""

from turncredit.episodes.record import Episode


def reward(episode: Episode) -> float:
    """Return the verifier's partial-credit score at the end of the episode, from 0 to 1."""
    return episode.training_support
