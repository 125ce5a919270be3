"""a_t = A: standard GRPO. An episode's total grows with its turns, unlike under `all_turns`."""

from turncredit.credit.group import Group, TurnAdvantages, broadcast


def credit(group: Group) -> list[TurnAdvantages]:
    """Give every turn the advantage of its episode."""
    return broadcast(group, group.advantages)
