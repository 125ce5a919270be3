"""a_t = A × turn t's share of the positive ΔS: credit goes where the verifier saw progress."""

from turncredit.credit.group import Group, TurnAdvantages, split_by


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage in proportion to how much each turn raised the score."""
    return split_by(group, lambda episode: episode.progress_deltas.clip(min=0))
