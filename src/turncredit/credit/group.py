"""What a credit scheme is given, and the arithmetic that schemes share.

A credit scheme is a function that gives an advantage to each turn of a GRPO group's episodes.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from turncredit.episodes.record import Episode
from turncredit.seeding import generator_for

Floats = NDArray[np.float64]
# One advantage a turn, or None for an episode in which the scheme finds no turn to credit.
TurnAdvantages = Floats | None
GoldCalls = Sequence[tuple[str, Mapping[str, Any]]]  # each call's tool and arguments

_EPSILON = 1e-6


@dataclass(frozen=True)
class Group:
    """One GRPO group, the episodes of one task, as a credit scheme's `credit` is given it.

    Attributes:
        episodes: The episodes that were sampled on the task.
        rewards: Each episode's reward R, of shape (episodes,).
        advantages: The rewards normalised within this group, A, of shape (episodes,).
        annotations: The array that the scheme's `annotate` gave each episode, if it has one.
    """

    episodes: Sequence[Episode]
    rewards: Floats
    advantages: Floats
    annotations: Sequence[Floats] = ()

    @cached_property
    def rng(self) -> np.random.Generator:
        """A random generator for a credit scheme, fixed by the group's seed and task.

        So the scheme draws the same numbers on every run, and under a control such as a shuffle.
        """
        return generator_for("scheme", self.episodes[0].seed, self.episodes[0].task_id)


@dataclass(frozen=True, slots=True)
class Batch:
    """A training batch's episodes of all tasks, as a credit scheme's `annotate` is given them.

    Attributes:
        episodes: The episodes of every task in the training batch.
        rewards: Each episode's reward R, of shape (episodes,).
        policy: The base policy's folder, for `from_pretrained`.
        device: The PyTorch device on which to run a model.
        gold_calls: Gives the tool and arguments of each call in a task's reference solution.
    """

    episodes: Sequence[Episode]
    rewards: Floats
    policy: Path | None = None
    device: str = "cpu"
    gold_calls: Callable[[str], GoldCalls] = lambda task_id: ()


def normalise(rewards: ArrayLike) -> Floats:
    """Turn one group's rewards R into GRPO's advantages A.

    Args:
        rewards: One finite number an episode, of shape (episodes,).

    Returns:
        (R − mean) / (population standard deviation + 1e-6), of the same shape. Every value is
        exactly 0 if the rewards are all equal.
    """
    values = np.asarray(rewards, dtype=np.float64)  # None becomes NaN
    if not np.isfinite(values).all():
        index = int(np.argmin(np.isfinite(values)))
        raise ValueError(f"the reward of episode {index} in the group is missing or not finite")
    return centre(values) / (float(values.std()) + _EPSILON)


def centre(rewards: Floats) -> Floats:
    """Subtract the mean from a group's rewards. Equal rewards give exactly 0."""
    return rewards - float(rewards.mean()) if np.ptp(rewards) else np.zeros_like(rewards)


def leave_one_out(rewards: Floats) -> Floats:
    """Subtract from each of a group's rewards the mean of the others."""
    return centre(rewards) * len(rewards) / max(len(rewards) - 1, 1)


def split(advantage: float, weights: ArrayLike) -> TurnAdvantages:
    """Share an episode's advantage among its turns, in proportion to their weights.

    Args:
        advantage: The episode's advantage.
        weights: A number of 0 or more for each turn, of shape (turns,).

    Returns:
        An array of shape (turns,) that adds up to `advantage`. If every weight is 0 it returns
        None, which means that no turn earned credit, so the configured fallback applies.
    """
    shares = np.asarray(weights, dtype=np.float64)
    if (shares < 0).any():
        raise ValueError(f"split needs weights of 0 or more, but got {shares.min():g}")
    return advantage * (shares / shares.sum()) if shares.any() else None


def split_by(group: Group, weights_of: Callable[[Episode], ArrayLike]) -> list[TurnAdvantages]:
    """Share each episode's advantage among its turns, by the weights that `weights_of` gives it."""
    return list(map(split, group.advantages, map(weights_of, group.episodes)))


def broadcast(group: Group, values: Floats) -> list[TurnAdvantages]:
    """Repeat each episode's entry of `values` on all of that episode's turns."""
    return [np.full(len(e.turns), value) for e, value in zip(group.episodes, values, strict=True)]
