"""The three rules for an episode that has no turn to credit."""

from typing import Literal

import numpy as np

from turncredit.credit.group import Floats

NoProgressRule = Literal["spread", "last", "drop"]


def place(advantage: float, turns: int, rule: NoProgressRule) -> Floats:
    placed = np.zeros(turns)
    if turns and rule == "spread":
        placed[:] = advantage / turns
    elif turns and rule == "last":
        placed[-1] = advantage
    return placed
