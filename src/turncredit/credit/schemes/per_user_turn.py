"""The credit scheme that treats each user turn as a small episode with a reward of its own.

A user turn is all that the agent does between two messages from the user. Its agent turns all get
what it added to the verifier's score, minus the group's mean for that user turn.
"""

import numpy as np

from turncredit.credit.group import Group, TurnAdvantages, centre
from turncredit.credit.turn_kinds import user_turns


def credit(group: Group) -> list[TurnAdvantages]:
    """Give each agent turn the score gained in its user turn, minus the group's mean of that gain.

    A user turn is all that the agent does between two messages from the user. One that an episode
    never reached counts as earning nothing.
    """
    numbers = [user_turns(episode) for episode in group.episodes]
    count = 1 + max(user_turn.max(initial=0) for user_turn in numbers)
    earned = [
        np.bincount(user_turn, episode.progress_deltas, count).round(9)  # equals differ by rounding
        for user_turn, episode in zip(numbers, group.episodes, strict=True)
    ]
    centred = np.apply_along_axis(centre, 0, earned)
    return [row[user_turn] for row, user_turn in zip(centred, numbers, strict=True)]
