"""The credit scheme that splits an episode's advantage over the turns that changed state.

Those are the turns that a verifier of the state can see. The paper calls this per-turn on BFCL.
"""

from turncredit.credit.group import Group, TurnAdvantages, split_by
from turncredit.episodes.record import Episode


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage evenly over its turns whose state-changing call succeeded."""
    return split_by(group, _accepted_writes)


def _accepted_writes(episode: Episode) -> list[bool]:
    return [any(call.write and not call.error for call in turn.calls) for turn in episode.turns]
