"""Generalised advantage estimation (GAE, arXiv 1506.02438), with agent turns as the steps.

Turn t's advantage is Σ_l λ^l δ_(t+l), with δ_t = r_t + V_(t+1) − V_t, where r_t is the turn's
reward. Episodes are finite, so γ = 1. V predicts the reward still to come, and is 0 at the end. V
is the ridge regression of `credit.critic`.
"""

import numpy as np

from turncredit.credit.critic import predictions
from turncredit.credit.group import Batch, Floats, Group, TurnAdvantages
from turncredit.credit.returns import discounted, turn_rewards


def annotate(batch: Batch) -> list[Floats]:
    """Predict the reward still to come before each turn of each episode, and after its last."""
    rewards = map(turn_rewards, batch.episodes, batch.rewards)
    return predictions(batch.episodes, [np.append(discounted(r, 1.0), 0) for r in rewards])


def credit(group: Group, decay: float = 0.95) -> list[TurnAdvantages]:
    """Compute each turn's advantage by generalised advantage estimation, with λ = `decay`, γ = 1.

    A turn's reward is what it added to the verifier's score. The values are a critic's predictions,
    which `group.annotations` holds.
    """
    return [
        discounted(turn_rewards(episode, reward) + np.diff([*values[:-1], 0]), decay)
        for episode, reward, values in zip(
            group.episodes, group.rewards, group.annotations, strict=True
        )
    ]
