"""Work out an advantage for each turn of a group of episodes. This package needs NumPy alone.

The names in `__all__` are public. In formulas, R is an episode's reward, A is R normalised within
its task's group, a_t is the advantage of turn t, and ΔS_t is what turn t added to the verifier's
score S.
"""

from turncredit.credit.arrays import turn_advantages
from turncredit.credit.concentration import effective_turns, gini
from turncredit.credit.group import Batch, Group, normalise, split
from turncredit.credit.tokens import spread_to_tokens
from turncredit.episodes.record import Call, Episode, Turn

__all__ = [
    "Batch",
    "Call",
    "Episode",
    "Group",
    "Turn",
    "effective_turns",
    "gini",
    "normalise",
    "split",
    "spread_to_tokens",
    "turn_advantages",
]
