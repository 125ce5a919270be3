"""The names of evaluations, and when a training run makes them.

This is apart from the other settings so that an edit to those outdates no training run.
"""

BASE = "base"  # the untrained policy, which a contrast can name like an arm


def greedy(arm: str) -> str:
    """Return the name under which an arm's evaluation with greedy decoding is stored."""
    return f"{arm}-greedy"


GREEDY = greedy(BASE)


def checkpoints_of(updates: int, evaluate_every: int) -> list[int]:
    """List the numbers of updates after which a training run is evaluated, from 0 to its end."""
    return [*range(0, updates, evaluate_every), updates]
