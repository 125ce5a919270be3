"""The credit scheme that puts an episode's advantage on the turns that raised the verifier's score.

Each such turn gets a part in proportion to its rise. This is the paper's targeted credit.
"""

from turncredit.credit.group import Group, TurnAdvantages, split_by


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage in proportion to how much each turn raised the score."""
    return split_by(group, lambda episode: episode.progress_deltas.clip(min=0))
