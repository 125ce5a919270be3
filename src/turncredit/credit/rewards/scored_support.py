"""The partial-credit score (support) of an evaluation, which ignores fields that gold creates."""

from turncredit.episodes.record import Episode


def reward(episode: Episode) -> float:
    """Return the episode's evaluation score, or 0 if its task does not count toward that score."""
    return episode.support if episode.gradable else 0.0
