"""Targeted credit under a verifier that sees a given share of the chain of gold calls.

Each exposed step has a group-normalised signal of its own, on the turn that attempted it. The
hidden share of A goes to the last step's turn. The sum is then rescaled to Σ|a_t| = |A|.
"""

import json
from difflib import SequenceMatcher

import numpy as np

from turncredit.credit.group import Batch, Floats, GoldCalls, Group, TurnAdvantages, normalise
from turncredit.episodes.record import Episode
from turncredit.seeding import generator_for


def annotate(batch: Batch) -> list[Floats]:
    """Match each episode's calls with the gold calls of its task.

    Returns one array an episode, of shape gold calls × 2: the turn that attempted the call, or
    should have, and whether the attempt was right.
    """
    return [_labels(episode, batch.gold_calls(episode.task_id)) for episode in batch.episodes]


def credit(group: Group, share: float = 1.0, order: str = "random") -> list[TurnAdvantages]:
    """Credit each gold call that the verifier sees by itself, and put the rest of A on the last.

    The verifier sees `share` of the calls. `order` says which: first, last or random.
    """
    exposed, steps = _exposed(group, share, order), len(group.annotations[0])
    signals = [normalise([labels[step, 1] for labels in group.annotations]) for step in exposed]
    credits: list[TurnAdvantages] = []
    for number, (episode, labels) in enumerate(zip(group.episodes, group.annotations, strict=True)):
        values, advantage = np.zeros(len(episode.turns)), group.advantages[number]
        if steps and episode.turns:
            turns = labels[:, 0].astype(int)
            np.add.at(values, turns[exposed], [signal[number] for signal in signals])
            values[turns[-1]] += advantage * (1 - len(exposed) / steps)
        total = np.abs(values).sum()
        credits.append(values * abs(advantage) / total if total else None)
    return credits


def _exposed(group: Group, share: float, order: str) -> list[int]:
    """Pick the gold calls that the verifier sees. A larger share only adds to them."""
    first, steps = group.episodes[0], list(range(len(group.annotations[0])))
    drawn = generator_for("exposure", first.seed, first.task_id).permutation(steps).tolist()
    ordered: list[int] = {"first": steps, "last": steps[::-1], "random": drawn}[order]
    return ordered[: int(share * len(steps) + 0.5)]


def _labels(episode: Episode, gold: GoldCalls) -> Floats:
    wanted = [json.dumps(call, sort_keys=True) for call in gold]
    calls = [(index, call) for index, turn in enumerate(episode.turns) for call in turn.calls]
    made = [json.dumps((c.name, json.loads(c.arguments)), sort_keys=True) for _, c in calls]
    turns = [index for index, _ in calls]
    labels = np.zeros((len(gold), 2))
    for kind, start, stop, first, end in SequenceMatcher(None, wanted, made, False).get_opcodes():
        # Gold calls that the agent left out fall on the turn after its last attempt.
        gave_up = min(turns[end - 1] + 1 if end else 0, len(episode.turns) - 1)
        for step, attempt in enumerate(range(first, first + stop - start), start):
            labels[step] = turns[attempt] if attempt < end else gave_up, kind == "equal"
    return labels
