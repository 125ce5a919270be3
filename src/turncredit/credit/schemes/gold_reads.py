"""a_t = A split over the reads that the gold trajectory needs. Only an oracle knows them."""

from turncredit.credit.group import Group, TurnAdvantages, split_by
from turncredit.credit.turn_kinds import gold_reads


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage evenly over the reads that the gold writes need."""
    return split_by(group, gold_reads)
