"""MT-GRPO (arXiv 2505.11821): a_t = A + Σ_{u≥t} N(ΔS_u), normalised per turn index.

This is the usual statement of its formula: we have not read the paper itself. Its code has two
turns, and an outcome reward apart from the turn's. Here ΔS counts in both terms.
"""

import numpy as np

from turncredit.credit.group import Group, TurnAdvantages, normalise
from turncredit.credit.returns import discounted


def credit(group: Group) -> list[TurnAdvantages]:
    """Add to the episode's advantage the gains from each turn on, normalised by position."""
    # ΔS is a difference of shares, so equals can differ by rounding.
    deltas = [episode.progress_deltas.round(9) for episode in group.episodes]
    steps = [np.zeros(len(row)) for row in deltas]
    for turn in range(max(map(len, deltas))):
        present = [index for index, row in enumerate(deltas) if turn < len(row)]
        for index, step in zip(present, normalise([deltas[i][turn] for i in present]), strict=True):
            steps[index][turn] = step
    return [a + discounted(row, 1.0) for a, row in zip(group.advantages, steps, strict=True)]
