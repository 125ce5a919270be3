"""Credit each write, and at half the weight the turn that prepared it."""

import numpy as np

from turncredit.credit import Group, split


def credit(group: Group, preparation: float = 0.5) -> list[np.ndarray | None]:
    credits = []
    for episode, advantage in zip(group.episodes, group.advantages, strict=True):
        writes = np.array([any(call.write for call in turn.calls) for turn in episode.turns])
        credits.append(split(advantage, writes + preparation * np.append(writes[1:], 0)))
    return credits
