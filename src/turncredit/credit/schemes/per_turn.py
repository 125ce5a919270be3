"""The credit scheme that puts an episode's advantage on the turns that raised the verifier's score.

Each such turn gets a part in proportion to its rise. This is the paper's targeted credit.
"""

from turncredit.credit.group import Group, TurnAdvantages, split_by


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage over its turns, by how much each raised the verifier's score.

    For example, partial-credit scores of 0, 0.25 and 1 after three turns give shares of 0, ¼ and ¾.
    """
    return split_by(group, lambda episode: episode.progress_deltas.clip(min=0))
