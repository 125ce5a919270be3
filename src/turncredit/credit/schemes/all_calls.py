"""The credit scheme that splits an episode's advantage evenly over its turns with a tool call."""

from turncredit.credit.group import Group, TurnAdvantages, split_by


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage evenly over its turns that called a tool."""
    return split_by(group, lambda episode: [bool(turn.calls) for turn in episode.turns])
