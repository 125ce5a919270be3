"""GiGPO (arXiv 2505.10978), which also compares the turns that start from the same state.

Turn t's advantage is A + ω N(Q_t). A is the episode's GRPO advantage, Q_t is the discounted return
from turn t, and N normalises it among the group's turns from that state. A state is the
environment's hash before the turn, with what the agent has just been shown.

Checked against ProxMO's published code, which builds on GiGPO's.
"""

from collections import defaultdict

import numpy as np

from turncredit.credit.group import Group, TurnAdvantages, normalise
from turncredit.credit.returns import discounted_returns


def credit(group: Group, gamma: float = 0.95, omega: float = 1.0) -> list[TurnAdvantages]:
    """Give each turn its episode's advantage, plus `omega` times a step advantage, as GiGPO does.

    The step advantage is the turn's return, discounted by `gamma`, and normalised among the group's
    turns that start from the same state.
    """
    # Returns that are equal but for rounding must get no advantage.
    returns = [row.round(12) for row in discounted_returns(group, gamma)]
    credits = [np.full(len(q), a) for q, a in zip(returns, group.advantages, strict=True)]
    for visits in _visits_by_state(group):
        steps = normalise([returns[episode][turn] for episode, turn in visits])
        for (episode, turn), step in zip(visits, steps, strict=True):
            credits[episode][turn] += omega * step
    return list(credits)


def diagnostics(group: Group) -> dict[str, float]:
    """Report the share of environment states that a group's episodes visit only once.

    GiGPO has nothing to compare such a turn with, so it gets only its episode's advantage.
    """
    once = [len(visits) == 1 for visits in _visits_by_state(group)]
    return {"states_seen_once": sum(once) / max(len(once), 1)}


def _visits_by_state(group: Group) -> list[list[tuple[int, int]]]:
    visits = defaultdict(list)
    for number, episode in enumerate(group.episodes):
        for index, turn in enumerate(episode.turns):
            before = episode.turns[index - 1].state_hash if index else None
            visits[before, turn.context].append((number, index))
    return list(visits.values())
