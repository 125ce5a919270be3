"""The credit scheme that is plain GRPO, but with a failed episode's advantage cut to a tenth.

This baseline never looks at the turns. A scheme that does not beat it may owe its gain over plain
GRPO (`uniform`) to how it weights whole episodes.
"""

from turncredit.credit.group import Group, TurnAdvantages, broadcast


def credit(group: Group, weight: float = 0.1) -> list[TurnAdvantages]:
    """Give each turn its episode's advantage, times `weight` if the episode failed."""
    return broadcast(group, group.advantages * [1 if e.success else weight for e in group.episodes])
