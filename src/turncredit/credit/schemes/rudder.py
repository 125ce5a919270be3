"""Return decomposition, after RUDDER (arXiv 1806.07857).

A model predicts the episode's reward from the turns so far, and a turn's advantage is how much it
changed that prediction. Whatever is left unexplained goes to the last turn. RUDDER's model is an
LSTM, and ours is the ridge regression of `credit.critic`.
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
