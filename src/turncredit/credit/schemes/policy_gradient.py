"""The unbiased estimate of the reward's gradient: REINFORCE, with a leave-one-out baseline."""

import numpy as np

from turncredit.credit.group import Group, TurnAdvantages, leave_one_out


def credit(group: Group) -> list[TurnAdvantages]:
    """Give each turn the leave-one-out advantage, times the turn's number of sampled tokens.

    The factor undoes the loss's mean over a turn's tokens.
    """
    return [
        advantage * np.array([len(turn.sampled_ids) for turn in episode.turns])
        for episode, advantage in zip(group.episodes, leave_one_out(group.rewards), strict=True)
    ]
