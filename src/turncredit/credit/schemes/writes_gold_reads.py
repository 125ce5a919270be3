"""a_t = A split over the writes, and the reads that the gold trajectory needs."""

from turncredit.credit.group import Group, TurnAdvantages, split_by
from turncredit.credit.turn_kinds import gold_reads, writes


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage evenly over its writes and the reads that gold needs."""
    return split_by(group, lambda episode: writes(episode) | gold_reads(episode))
