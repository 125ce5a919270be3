"""Per-turn rewards and discounted returns, for credit schemes such as GAE and GiGPO."""

import numpy as np

from turncredit.credit.group import Floats, Group
from turncredit.episodes.record import Episode


def turn_rewards(episode: Episode, reward: float) -> Floats:
    """Return a reward for each turn of an episode: what the turn added to the verifier's score.

    The last turn also gets whatever is needed for the array to add up to the episode's `reward`.
    """
    rewards = episode.progress_deltas
    rewards[-1:] += reward - rewards.sum()
    return rewards


def discounted(values: Floats, factor: float) -> Floats:
    """Sum `values` from each position t onward, as Σ_{u≥t} factor^(u−t) values_u."""
    sums, ahead = np.zeros(len(values)), 0.0
    for turn in reversed(range(len(values))):
        ahead = sums[turn] = values[turn] + factor * ahead
    return sums


def discounted_returns(group: Group, gamma: float) -> list[Floats]:
    """Compute the discounted return Q_t from each turn of each episode of a group."""
    return [discounted(row, gamma) for row in map(turn_rewards, group.episodes, group.rewards)]
