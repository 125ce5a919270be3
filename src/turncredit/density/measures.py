"""Count, in one episode, its calls and the turns at which the verifier saw progress.

Those turns are k, and the calls are C, which is counted in three ways. Their ratio over many
episodes is the verifier information density, V_d. The values in state-changing calls (writes) are
also traced to the look-ups (reads) that returned them.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from turncredit.episodes.record import Call, Episode

_ID_WORDS = ("id", "ids")
_LARGEST_GAIN = 1e200  # so that no sum overflows


@dataclass(frozen=True)
class Measures:
    """The counts of one episode from which verifier information density (V_d = k / C) is estimated.

    k is the number of turns that made progress, and C the number of tool calls. A count is None
    where a log does not say which calls change state, or a stored format lacks it.
    """

    task_id: str
    success: bool
    k: float | None  # the effective number of turns that made progress; None without progress
    calls: int  # C as the number of executed calls, which is its main definition
    tools: int  # C as the number of distinct tools
    ancestors: int | None  # C as the accepted writes, and the calls whose results flowed into them
    turns_with_calls: int
    writes: int | None = None  # the calls that tried to change the environment's state
    accepted_writes: int | None = None
    arguments: int | None = None  # the values in the writes' arguments
    grounded_arguments: int | None = None  # the values that an earlier read had returned
    ids: int | None = None  # the same two counts, for arguments such as `order_id` alone
    grounded_ids: int | None = None
    domain: str | None = None  # only for an episode from a log
    first_error: str | None = None  # an `ErrorClass`, for a failure from a log
    gold_writes: int | None = None  # the writes that a logged retail or airline task needs


def measure(episode: Episode, k_counts_writes: bool = False) -> Measures:
    """Count an episode's tool calls, those that change state, and its score-raising turns (k).

    Args:
        episode: A graded episode, with its progress after each turn.
        k_counts_writes: Whether k is the number of turns that change state, as it is on BFCL, and
            not the effective number of turns that raise the score.
    """
    turns = _calls_by_turn(episode)
    calls = [call for turn in turns for call in turn]
    writing = sum(any(call.write for call in turn) for turn in turns)
    flow = DataFlow(calls)
    return Measures(
        task_id=episode.task_id,
        success=episode.success,
        k=(writing or None) if k_counts_writes else participation_ratio(episode.progress_deltas),
        calls=len(calls),
        tools=len({call.name for call in calls}),
        ancestors=len(flow.write_ancestors()),
        turns_with_calls=sum(map(bool, turns)),
        writes=sum(call.write for call in calls),
        accepted_writes=sum(call.write and not call.error for call in calls),
        **flow.grounding()._asdict(),
    )


def participation_ratio(progress_deltas: ArrayLike) -> float | None:
    """Compute an episode's k: the effective number of turns at which the verifier's score rose.

    k = (Σw)² / Σw², where w are the positive changes. One rise gives 1, and n equal rises give n.

    Args:
        progress_deltas: The change in the score at each turn, with shape (turns,).

    Returns:
        k, or None if the score never rose.
    """
    gains = np.asarray(progress_deltas, dtype=np.float64).clip(min=0)
    if not gains.any():
        return None
    if not gains.max() <= _LARGEST_GAIN:
        raise ValueError(f"expected finite changes in progress, of at most {_LARGEST_GAIN:g}")
    shares = gains / gains.sum()
    return float(1 / np.square(shares).sum())


def _calls_by_turn(episode: Episode) -> list[list[Call]]:
    """List each agent turn's calls, with the calls that the user made in reply to that turn."""
    by_user = defaultdict(list)
    for made in episode.user_calls:
        by_user[made.turns_before].append(made.call)
    numbered = enumerate(episode.turns, start=1)
    return [by_user[0], *([*turn.calls, *by_user[number]] for number, turn in numbered)]


class Grounding(NamedTuple):
    """How many argument values an episode's state-changing calls have, and how many are grounded.

    A value is grounded if an earlier look-up returned it, so that the agent did not make it up.
    """

    arguments: int
    grounded_arguments: int
    ids: int  # the values of parameters such as `order_id` and `item_ids`
    grounded_ids: int


class DataFlow:
    """Traces the values in an episode's calls back to the earlier results that showed them."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self._calls = calls
        self._given = [list(_leaves(json.loads(call.arguments))) for call in calls]
        # What comes from the last write on flows into none, and results are long.
        last_write = max((index for index, call in enumerate(calls) if call.write), default=0)
        self._shown = [
            _result_values(call.result) if index < last_write else set()
            for index, call in enumerate(calls)
        ]

    def write_ancestors(self) -> set[int]:
        """Find the indices of an episode's successful state-changing calls, and all they depend on.

        A call depends on the earliest earlier call whose result holds one of its argument values,
        as when a look-up returned an order's id. A result that echoes its own argument does not
        count.
        """
        first_shown_by: dict[str, int] = {}
        parents = []
        for index, (leaves, shown) in enumerate(zip(self._given, self._shown, strict=True)):
            given = {value for _, value in leaves}
            parents.append({first_shown_by[value] for value in given if value in first_shown_by})
            for value in shown - given:
                first_shown_by.setdefault(value, index)

        chain = {index for index, call in enumerate(self._calls) if call.write and not call.error}
        for index in reversed(range(len(self._calls))):
            if index in chain:
                chain |= parents[index]
        return chain

    def grounding(self) -> Grounding:
        """Count state-changing calls' argument values, and those that an earlier look-up gave.

        The rest may have been made up. Refused calls are included. A look-up that only echoes its
        own argument counts too, since it has shown that the value is real. Ids are also counted
        apart.
        """
        read: set[str] = set()
        values: list[bool] = []
        ids: list[bool] = []
        for call, leaves, shown in zip(self._calls, self._given, self._shown, strict=True):
            if call.write:
                values += (value in read for _, value in leaves)
                ids += (v in read for name, v in leaves if name.rpartition("_")[2] in _ID_WORDS)
            elif not call.error:
                read |= shown
        return Grounding(len(values), sum(values), len(ids), sum(ids))


def _result_values(result: str) -> set[str]:
    """Collect the values and keys in a JSON result. Any other result is one value."""
    keys: set[str] = set()  # ids often appear as keys

    def note_keys(mapping: dict[str, Any]) -> dict[str, Any]:
        keys.update(mapping)
        return mapping

    try:
        parsed = json.loads(result, object_hook=note_keys)
        return keys.union(value for _, value in _leaves(parsed))
    except (ValueError, RecursionError):
        return {result}


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Yield each scalar in nested JSON as text, with the nearest key above it."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _leaves(child, key)
    elif isinstance(value, list):
        for child in value:
            yield from _leaves(child, name)
    elif value not in (None, "") and not isinstance(value, bool):
        yield name, str(value)
