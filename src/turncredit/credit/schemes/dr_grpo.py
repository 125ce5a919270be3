"""Dr. GRPO (arXiv 2503.20783): each turn's advantage is the reward minus the group's mean.

The entry `dr_grpo` in config/arms.yaml also weights all tokens alike in the loss, which the entry
`uniform` does not.
"""

from turncredit.credit.group import Group, TurnAdvantages, broadcast, centre


def credit(group: Group) -> list[TurnAdvantages]:
    """Give every turn its episode's reward minus the mean reward of the group."""
    return broadcast(group, centre(group.rewards))
