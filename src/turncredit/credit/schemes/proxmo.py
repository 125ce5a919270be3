"""ProxMO (arXiv 2602.19225), which compares each turn with those that saw similar observations.

Turn t's advantage is w (R − mean R) + ω (Q_t − B_t), where R is the episode's reward and Q_t the
discounted return from turn t. w favours a rare success and spares a rare failure. B_t is the mean Q
of the task's turns, weighted by how much their observations resemble this one's.

Checked against its published code, and like it, this does not divide by the deviation. Our word
weights come from the task's turns, where it uses the batch's.
"""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from turncredit.credit.group import Floats, Group, TurnAdvantages, centre
from turncredit.credit.returns import discounted_returns

_WORD = re.compile(r"\w\w+")


def credit(
    group: Group,
    alpha: float = 4.0,
    beta: float = 0.1,
    tau: float = 0.1,
    gamma: float = 0.95,
    omega: float = 1.0,
) -> list[TurnAdvantages]:
    """Compute ProxMO's turn advantages: an episode's term, plus `omega` times a turn's term.

    The episode's term is its reward minus the group's mean, weighted by how surprising its outcome
    was (`alpha`, `beta`). The turn's term is its return, discounted by `gamma`, minus the mean
    return of the turns with similar observations, under a softmax of temperature `tau`.
    """
    success = np.array([episode.success for episode in group.episodes])
    rate = success.mean()
    surprise = np.where(success, (1 - rate) ** alpha, -(rate**alpha))
    broadcast = (1 + beta * (1 / (1 + np.exp(-surprise)) - 0.5)) * centre(group.rewards)

    returns = discounted_returns(group, gamma)
    vectors = _tf_idf([turn.context for episode in group.episodes for turn in episode.turns])
    cosines = vectors @ vectors.T
    nearness = np.exp((cosines - cosines.max(axis=1, keepdims=True, initial=0)) / tau)
    flat = np.concatenate(returns)
    steps = flat - nearness @ flat / nearness.sum(axis=1)
    by_episode = np.split(steps, np.cumsum(list(map(len, returns)))[:-1])
    return [a + omega * step for a, step in zip(broadcast, by_episode, strict=True)]


def _tf_idf(texts: Sequence[str]) -> Floats:
    """Turn each text into a TF-IDF vector of unit length, with smoothed document frequencies."""
    bags = [Counter(_WORD.findall(text.lower())) for text in texts]
    words = sorted({word for bag in bags for word in bag})
    counts = np.array([[bag[word] for word in words] for bag in bags], dtype=np.float64)
    counts = counts.reshape(len(bags), len(words))
    vectors = counts * (1 + np.log((1 + len(texts)) / (1 + (counts > 0).sum(axis=0))))
    unit: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
    return unit
