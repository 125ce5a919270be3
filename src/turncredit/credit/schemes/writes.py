"""The credit scheme that splits an episode's advantage over its calls of state-changing tools."""

from turncredit.credit.group import Group, TurnAdvantages, split_by
from turncredit.credit.turn_kinds import writes


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage evenly over its turns that called a state-changing tool.

    A call that the tool refused counts too.
    """
    return split_by(group, writes)
