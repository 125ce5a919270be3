"""Limit what a credit scheme sees: the final reward alone, or each turn's reward too.

That choice is called the scheme's track.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from turncredit.credit.group import Floats
from turncredit.episodes.record import Episode

Track = Literal["terminal", "turn_rewards"]


def seen_on(track: Track, episodes: Sequence[Episode], rewards: Floats) -> Sequence[Episode]:
    """Return the episodes with only the reward information that a credit scheme may see.

    With `track` "turn_rewards" they are unchanged. With "terminal", each episode's whole reward
    comes with its last turn, and the ids of the records in the reference solution are withheld.
    """
    if track == "turn_rewards":
        return episodes
    return list(map(_reward_at_the_end, episodes, rewards.tolist()))


def _reward_at_the_end(episode: Episode, reward: float) -> Episode:
    turns = [replace(turn, progress=0.0) for turn in episode.turns[:-1]]
    turns += (replace(last, progress=reward) for last in episode.turns[-1:])
    return replace(episode, turns=tuple(turns), gold_ids=())
