"""A track is what a scheme may see: the terminal reward alone, or each turn's reward too."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from turncredit.credit.group import Floats
from turncredit.episodes.record import Episode

Track = Literal["terminal", "turn_rewards"]


def seen_on(track: Track, episodes: Sequence[Episode], rewards: Floats) -> Sequence[Episode]:
    """Return the episodes as a scheme on this track may see them.

    On the terminal track the whole reward comes with the last turn, and the gold ids are withheld.
    """
    if track == "turn_rewards":
        return episodes
    return list(map(_reward_at_the_end, episodes, rewards.tolist()))


def _reward_at_the_end(episode: Episode, reward: float) -> Episode:
    turns = [replace(turn, progress=0.0) for turn in episode.turns[:-1]]
    turns += (replace(last, progress=reward) for last in episode.turns[-1:])
    return replace(episode, turns=tuple(turns), gold_ids=())
