"""a_t = A split over the turns that changed state: what the paper calls per-turn on BFCL."""

from turncredit.credit.group import Group, TurnAdvantages, split_by
from turncredit.episodes.record import Episode


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage evenly over its turns with a write that was accepted."""
    return split_by(group, _accepted_writes)


def _accepted_writes(episode: Episode) -> list[bool]:
    return [any(call.write and not call.error for call in turn.calls) for turn in episode.turns]
