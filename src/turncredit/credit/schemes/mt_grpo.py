"""MT-GRPO (arXiv 2505.11821), which adds normalised turn rewards to the episode's advantage.

Turn t's advantage is A + Σ_{u≥t} N(ΔS_u). A is the episode's GRPO advantage, ΔS_u is what turn u
added to the verifier's score, and N normalises it among the group's turns at position u.

This is the usual statement of its formula: we have not read the paper itself. Its code has two
turns, and an outcome reward apart from the turn's. Here ΔS counts in both terms.
"""

import numpy as np

from turncredit.credit.group import Group, TurnAdvantages, normalise
from turncredit.credit.returns import discounted


def credit(group: Group) -> list[TurnAdvantages]:
    """Give each turn its episode's advantage, plus the score gains of this and all later turns.

    Each gain is first normalised among the group's turns at the same position in their episodes.
    """
    # ΔS is a difference of shares, so equals can differ by rounding.
    deltas = [episode.progress_deltas.round(9) for episode in group.episodes]
    steps = [np.zeros(len(row)) for row in deltas]
    for turn in range(max(map(len, deltas))):
        present = [index for index, row in enumerate(deltas) if turn < len(row)]
        for index, step in zip(present, normalise([deltas[i][turn] for i in present]), strict=True):
            steps[index][turn] = step
    return [a + discounted(row, 1.0) for a, row in zip(group.advantages, steps, strict=True)]
