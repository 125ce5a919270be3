"""The credit scheme that credits only the look-ups that the task's reference solution needs.

It is an oracle, since a real verifier would not know which those are.
"""

from turncredit.credit.group import Group, TurnAdvantages, split_by
from turncredit.credit.turn_kinds import gold_reads


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage evenly over the turns that looked up data the task needs.

    That is a database record, such as an order, that the state-changing tool calls of the task's
    gold (reference) solution involve.
    """
    return split_by(group, gold_reads)
