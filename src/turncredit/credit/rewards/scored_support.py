"""The reward that equals the partial-credit score (support) on which policies are evaluated.

Unlike the usual training reward, it ignores the database fields that the reference solution
creates.
"""

from turncredit.episodes.record import Episode


def reward(episode: Episode) -> float:
    """Return the partial-credit score that evaluation would give the episode, from 0 to 1.

    It is 0 on a task that evaluation leaves out of that score, since it changes too little.
    """
    return episode.support if episode.gradable else 0.0
