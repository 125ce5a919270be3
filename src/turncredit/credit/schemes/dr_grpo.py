"""Dr. GRPO (arXiv 2503.20783): a_t = R − the group's mean.

The arm `dr_grpo` also weights all tokens alike in the loss, which the arm `uniform` does not.
"""

from turncredit.credit.group import Group, TurnAdvantages, broadcast, centre


def credit(group: Group) -> list[TurnAdvantages]:
    """Give every turn its episode's reward minus the mean reward of the group."""
    return broadcast(group, centre(group.rewards))
