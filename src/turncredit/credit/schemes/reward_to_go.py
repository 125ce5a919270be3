"""The credit scheme that shares an episode's advantage by the score still to be gained.

A turn's weight is the sum of the rises in the verifier's score from that turn onward, so every turn
up to the last rise has a share.
"""

from turncredit.credit.group import Group, TurnAdvantages, split_by


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage over its turns, in proportion to their reward-to-go.

    A turn's reward-to-go is the sum of the rises in the verifier's score at that turn and later.
    """
    return split_by(group, lambda episode: episode.progress_deltas.clip(min=0)[::-1].cumsum()[::-1])
