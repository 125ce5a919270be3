"""The reward that equals the partial-credit score (support) on which policies are evaluated.

Unlike the usual training reward, it ignores the database fields that the reference solution
creates.
"""

from turncredit.episodes.record import Episode


def reward(episode: Episode) -> float:
    """Reward an episode with the partial-credit score, from 0 to 1, that evaluation reports.

    The reward is 0 on a task whose reference solution changes too little of the environment's state
    to be graded in parts. Evaluation leaves such tasks out of that score.
    """
    return episode.support if episode.gradable else 0.0
