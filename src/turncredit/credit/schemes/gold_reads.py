"""The credit scheme that credits only the look-ups that the task's reference solution needs.

It is an oracle, since a real verifier would not know which those are.
"""

from turncredit.credit.group import Group, TurnAdvantages, split_by
from turncredit.credit.turn_kinds import gold_reads


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage evenly over the turns that looked up a needed record.

    A record is needed if the gold (reference-solution) calls that change state involve it.
    """
    return split_by(group, gold_reads)
