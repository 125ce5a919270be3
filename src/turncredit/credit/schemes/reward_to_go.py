"""a_t ∝ the positive ΔS from turn t onward, so every turn before the last progress has a share."""

from turncredit.credit.group import Group, TurnAdvantages, split_by


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage in proportion to the score gained from each turn onward."""
    return split_by(group, lambda episode: episode.progress_deltas.clip(min=0)[::-1].cumsum()[::-1])
