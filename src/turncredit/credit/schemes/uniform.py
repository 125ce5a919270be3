"""The credit scheme of standard GRPO: every turn gets its episode's whole advantage.

An episode's total so grows with its turns, unlike under `all_turns`, which divides it.
"""

from turncredit.credit.group import Group, TurnAdvantages, broadcast


def credit(group: Group) -> list[TurnAdvantages]:
    """Give every turn the advantage of its episode."""
    return broadcast(group, group.advantages)
