"""The benchmark's official 0/1 verdict."""

from turncredit.episodes.record import Episode


def reward(episode: Episode) -> float:
    """Return 1 if the benchmark judged the episode a success, and otherwise 0."""
    return float(episode.success)
