"""Return decomposition, after RUDDER (arXiv 1806.07857): a_t = g(turns to t) − g(turns to t − 1).

g predicts R. Whatever it leaves unexplained goes to the last turn.

RUDDER's g is an LSTM, and ours is the ridge regression of `credit.critic`.
"""

import numpy as np

from turncredit.credit.critic import predictions
from turncredit.credit.group import Batch, Floats, Group, TurnAdvantages


def annotate(batch: Batch) -> list[Floats]:
    """Predict each episode's reward before each of its turns, and after its last."""
    pairs = zip(batch.episodes, batch.rewards, strict=True)
    return predictions(batch.episodes, [np.full(len(e.turns) + 1, reward) for e, reward in pairs])


def credit(group: Group) -> list[TurnAdvantages]:
    """Give each turn the change that it made in the episode's predicted reward."""
    return [
        np.diff([*predicted[:-1], reward])
        for predicted, reward in zip(group.annotations, group.rewards, strict=True)
    ]
