"""The benchmark's official 0/1 verdict."""

from turncredit.episodes.record import Episode


def reward(episode: Episode) -> float:
    return float(episode.success)
