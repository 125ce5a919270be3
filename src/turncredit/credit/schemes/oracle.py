"""The credit scheme of an oracle that marks a share of a task's required calls right or wrong.

The required calls are those of the gold (reference) solution. Each call that is marked has a
group-normalised signal of its own, on the turn that attempted it. The unmarked share of the
episode's advantage goes to the turn of the last required call. The turn advantages are then
rescaled, so that their sizes add up to the size of the episode's advantage.
"""

import json
from difflib import SequenceMatcher

import numpy as np

from turncredit.credit.group import Batch, Floats, GoldCalls, Group, TurnAdvantages, normalise
from turncredit.episodes.record import Episode
from turncredit.seeding import generator_for


def annotate(batch: Batch) -> list[Floats]:
    """Match each episode's calls with its task's gold (reference-solution) calls.

    Returns one array an episode, of shape gold calls × 2: the turn that attempted the call, or
    should have, and whether the attempt was right.
    """
    return [_labels(episode, batch.gold_calls(episode.task_id)) for episode in batch.episodes]


def credit(group: Group, share: float = 1.0, order: str = "random") -> list[TurnAdvantages]:
    """Give turn advantages as if a verifier marked some of the required tool calls right or wrong.

    The required calls are those of the task's reference solution. A fraction `share` of them is
    marked, and `order` says which: first, last or random. Each mark (1 or 0) is normalised within
    the group, and goes to the turn that attempted the call. The rest, 1 − `share`, of the episode's
    advantage goes to the turn of the last required call. The values are then rescaled, so that
    their sizes add up to the size of the episode's advantage.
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
    """Choose which of a task's required tool calls a simulated verifier marks right or wrong.

    Returns indices into the reference solution's calls: a fraction `share` of them, which are the
    first, the last or random ones, by `order`. A larger share includes a smaller one's calls.
    """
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
