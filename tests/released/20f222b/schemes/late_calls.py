"""Credit the turns that call a tool, the later ones more. It uses every hook of a scheme file."""

import numpy as np

from turncredit.credit import Batch, Group, split


def annotate(batch: Batch) -> list[np.ndarray]:
    return [np.array([len(turn.calls) for turn in episode.turns]) for episode in batch.episodes]


def credit(group: Group, power: float = 1.0) -> list[np.ndarray | None]:
    pairs = zip(group.annotations, group.advantages, strict=True)
    return [split(a, calls * np.arange(1, len(calls) + 1) ** power) for calls, a in pairs]


def diagnostics(group: Group) -> dict[str, float]:
    return {"best_reward": float(group.rewards.max())}
