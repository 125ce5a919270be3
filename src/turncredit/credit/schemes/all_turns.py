"""The credit scheme that gives each of an episode's n turns 1/n of the episode's advantage.

The total is then the same as under the schemes that credit only a few turns.
"""

from turncredit.credit.group import Group, TurnAdvantages, split_by


def credit(group: Group) -> list[TurnAdvantages]:
    """Split each episode's advantage evenly over all its turns."""
    return split_by(group, lambda episode: [1] * len(episode.turns))
