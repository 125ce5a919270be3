"""a_t = A split over the turns that call a write tool."""

from turncredit.credit.group import Group, TurnAdvantages, split_by
from turncredit.credit.turn_kinds import writes


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage evenly over its turns that tried a write, even in vain."""
    return split_by(group, writes)
