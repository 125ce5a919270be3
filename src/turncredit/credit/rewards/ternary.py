"""The reward that coarsens the partial-credit score to 0, 1, and 0.5 for anything between."""

from turncredit.episodes.record import Episode


def reward(episode: Episode) -> float:
    """Return the episode's partial-credit score if it is 0 or 1, and 0.5 for any score between."""
    return 0.5 if 0 < episode.training_support < 1 else episode.training_support
