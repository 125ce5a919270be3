"""A linear critic that predicts from an episode's turns so far, for the schemes gae and rudder.

On BFCL the verifier's score is credited in hindsight, so the critic sees a little of the future.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from turncredit.credit.group import Floats
from turncredit.episodes.record import Episode, Turn

_RIDGE = 1.0


def predictions(episodes: Sequence[Episode], targets: Sequence[Floats]) -> list[Floats]:
    """Fit a linear critic to `targets`, such as the reward to come, and return its predictions.

    Each episode is predicted by a ridge regression on the episodes of the other tasks. An episode
    of n turns has n + 1 targets, and gets n + 1 predictions: after 0, 1, ... n turns.
    """
    if len({episode.task_id for episode in episodes}) < 2:
        raise ValueError("a critic is fitted on the other tasks, so the batch needs at least two")
    events = sorted({event for e in episodes for turn in e.turns for event in _events(turn)})
    features = [_features(episode, events) for episode in episodes]
    sums = [x.T @ np.column_stack([x, y]) for x, y in zip(features, targets, strict=True)]
    weights = {}
    for task in dict.fromkeys(episode.task_id for episode in episodes):
        others = (s for s, episode in zip(sums, episodes, strict=True) if episode.task_id != task)
        total = sum(others, np.zeros_like(sums[0]))
        weights[task] = np.linalg.solve(total[:, :-1] + _RIDGE * np.eye(len(total)), total[:, -1])
    return [x @ weights[episode.task_id] for x, episode in zip(features, episodes, strict=True)]


def _events(turn: Turn) -> Counter[str]:
    calls = Counter(f"{'failed' if call.error else 'called'} {call.name}" for call in turn.calls)
    return calls or Counter(["malformed" if turn.parse_error else "spoke"])


def _features(episode: Episode, events: Sequence[str]) -> Floats:
    """Build the critic's inputs for an episode: a row for each prefix of 0, 1, ... n turns.

    A row holds a constant 1, the verifier's score so far, and how often each of the `events`, such
    as "called get_user" or "spoke", has happened.
    """
    counts = [[seen[event] for event in events] for seen in map(_events, episode.turns)]
    so_far = np.cumsum([[0] * len(events), *counts], axis=0)
    progress = [0.0, *(turn.progress for turn in episode.turns)]
    return np.column_stack([np.ones(len(progress)), progress, so_far])
