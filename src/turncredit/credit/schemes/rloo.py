"""RLOO (arXiv 2402.14740): each turn's advantage is the reward minus the other episodes' mean."""

from turncredit.credit.group import Group, TurnAdvantages, broadcast, leave_one_out


def credit(group: Group) -> list[TurnAdvantages]:
    """Give every turn its episode's reward minus the mean reward of the other episodes."""
    return broadcast(group, leave_one_out(group.rewards))
