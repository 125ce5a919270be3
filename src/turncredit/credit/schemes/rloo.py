"""RLOO (arXiv 2402.14740): a_t = R − the mean reward of the group's other episodes."""

from turncredit.credit.group import Group, TurnAdvantages, broadcast, leave_one_out


def credit(group: Group) -> list[TurnAdvantages]:
    """Give every turn its episode's reward minus the mean reward of the other episodes."""
    return broadcast(group, leave_one_out(group.rewards))
