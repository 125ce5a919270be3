"""k, and C under its three definitions, for one episode."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from turncredit.episodes.record import Call, Episode


@dataclass(frozen=True)
class Measures:
    task_id: str
    success: bool
    k: float | None
    calls: int
    tools: int
    ancestors: int
    turns_with_calls: int


def measure(episode: Episode, k_counts_writes: bool = False) -> Measures:
    """On BFCL, k is the number of turns that change state."""
    calls = episode.calls
    writing = sum(any(call.write for call in turn.calls) for turn in episode.turns)
    return Measures(
        task_id=episode.task_id,
        success=episode.success,
        k=(writing or None) if k_counts_writes else participation_ratio(episode.progress_deltas),
        calls=len(calls),
        tools=len({call.name for call in calls}),
        ancestors=len(write_ancestors(calls)),
        turns_with_calls=sum(bool(turn.calls) for turn in episode.turns),
    )


def participation_ratio(progress_deltas: ArrayLike) -> float | None:
    """k = (Σw)² / Σw² over the positive ΔS: the effective number of turns that show progress."""
    gains = np.asarray(progress_deltas, dtype=np.float64).clip(min=0)
    if not gains.any():
        return None
    shares = gains / gains.sum()
    return float(1 / np.square(shares).sum())


def write_ancestors(calls: Sequence[Call]) -> set[int]:
    """Indices of the accepted writes, and of every call whose result flowed into one.

    Each argument value has one parent: the earliest earlier call whose result holds that value
    without merely echoing its own arguments.
    """
    first_shown_by: dict[str, int] = {}
    parents = []
    for index, call in enumerate(calls):
        given = set(_values(json.loads(call.arguments), keys=False))
        parents.append({first_shown_by[value] for value in given if value in first_shown_by})
        for value in _result_values(call.result) - given:
            first_shown_by.setdefault(value, index)

    chain = {index for index, call in enumerate(calls) if call.write and not call.error}
    for index in reversed(range(len(calls))):
        if index in chain:
            chain |= parents[index]
    return chain


def _result_values(result: str) -> set[str]:
    try:
        return set(_values(json.loads(result), keys=True))  # ids often appear as keys
    except ValueError:
        return {result}


def _values(value: Any, keys: bool) -> Iterator[str]:
    if isinstance(value, dict):
        if keys:
            yield from value
        value = list(value.values())
    if isinstance(value, list):
        for child in value:
            yield from _values(child, keys)
    elif value not in (None, "") and not isinstance(value, bool):
        yield str(value)
