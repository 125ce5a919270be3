"""The credit scheme that credits state-changing calls, and the look-ups that the task needs."""

from turncredit.credit.group import Group, TurnAdvantages, split_by
from turncredit.credit.turn_kinds import gold_reads, writes


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage evenly over its state-changing turns and needed look-ups.

    A look-up is needed if it returns a record that the gold (reference) solution's changes involve.
    """
    return split_by(group, lambda episode: writes(episode) | gold_reads(episode))
