"""a_t = A / n: every turn is credited, on the same budget as the concentrated schemes."""

from turncredit.credit.group import Group, TurnAdvantages, split_by


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage evenly over all its turns."""
    return split_by(group, lambda episode: [1] * len(episode.turns))
