"""The plainest use of turn rewards: a_t = the ΔS earned in turn t's user turn − its group mean.

A user turn is all that the agent does between two messages from the user.
"""

import numpy as np

from turncredit.credit.group import Group, TurnAdvantages, centre
from turncredit.credit.turn_kinds import user_turns


def credit(group: Group) -> list[TurnAdvantages]:
    """Give each agent turn the score that its user turn earned, minus the group's mean there.

    A user turn that an episode never reached counts as earning nothing.
    """
    numbers = [user_turns(episode) for episode in group.episodes]
    count = 1 + max(user_turn.max(initial=0) for user_turn in numbers)
    earned = [
        np.bincount(user_turn, episode.progress_deltas, count).round(9)  # equals differ by rounding
        for user_turn, episode in zip(numbers, group.episodes, strict=True)
    ]
    centred = np.apply_along_axis(centre, 0, earned)
    return [row[user_turn] for row, user_turn in zip(centred, numbers, strict=True)]
