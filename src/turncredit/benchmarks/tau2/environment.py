"""Grade an episode of τ²-bench's retail or airline by the database that it leaves.

The partial-credit score (support) is the share that the episode made of the changes that the gold
(reference-solution) calls make.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from turncredit.benchmarks.interface import Action, Grade
from turncredit.benchmarks.tau2.domain import Domain, RowId, State, Task
from turncredit.episodes.record import Call

LeafPath = tuple[str | int, ...]
Leaves = Mapping[LeafPath, Any]

_ABSENT = object()
_CHANGES_TO_BE_GRADABLE = 2
_STATES_KEPT = 8  # a task's episodes reach the same few


def flatten(value: Any, path: LeafPath = ()) -> dict[LeafPath, Any]:
    """Map each path in nested dicts and lists to the value at its end. Null counts as a value."""
    if not isinstance(value, dict | list):
        return {path: value}
    leaves: dict[LeafPath, Any] = {}
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(child, dict | list):
            leaves.update(flatten(child, (*path, key)))
        else:
            leaves[*path, key] = child
    return leaves


@dataclass(frozen=True)
class GoldChanges:
    """The database values that a task's reference solution alters or creates, by their paths."""

    altered: Leaves
    created: Leaves

    @classmethod
    def between(cls, initial: Leaves, gold: Leaves) -> "GoldChanges":
        """Compare the flattened databases before and after a task's reference solution."""
        return cls(
            altered={p: v for p, v in gold.items() if p in initial and initial[p] != v},
            created={p: v for p, v in gold.items() if p not in initial},
        )

    def support(self, state: Leaves) -> float | None:
        """Return the share of the values altered by the reference solution that `state` matches.

        `state` is an episode's flattened database. Returns None if the solution alters no value.
        """
        return _share_matching(self.altered, state)

    def training_support(self, state: Leaves) -> float | None:
        """Return the dense training reward of an episode's flattened database, `state`.

        It is the share that `state` matches of the values that the reference solution alters or
        creates, or None if there are no such values.
        """
        return _share_matching({**self.altered, **self.created}, state)


def _share_matching(targets: Leaves, state: Leaves) -> float | None:
    # A path missing from `state` has its initial value, which by definition is not gold's.
    if not targets:
        return None
    return sum(state.get(path, _ABSENT) == value for path, value in targets.items()) / len(targets)


class _Score(NamedTuple):
    state_match: bool
    support: float | None
    training_support: float | None
    state_hash: str


def _leaves(rows: Mapping[RowId, str | None]) -> Leaves:
    return flatten({row: json.loads(text) for row, text in rows.items() if text is not None})


class Goal:
    """What a task's reference solution does to the database, by which its episodes are scored."""

    def __init__(self, domain: Domain, task: Task) -> None:
        self.domain = domain
        self.rows = domain.state_after(task.gold_actions).changed_rows()
        initial = {row_id: domain.initial.row_json(*row_id) for row_id in self.rows}
        self.changes = GoldChanges.between(_leaves(initial), _leaves(self.rows))
        changed = len(self.changes.altered) + len(self.changes.created)
        self.gradable = changed >= _CHANGES_TO_BE_GRADABLE
        self.ids = tuple(sorted(set(self._ids_involved(task))))
        self.score = lru_cache(_STATES_KEPT)(self._score)

    def _score(self, changed_rows: tuple[tuple[RowId, str], ...]) -> _Score:
        rows = dict(changed_rows)
        leaves = _leaves(rows)
        return _Score(
            state_match=rows == self.rows,
            support=self.changes.support(leaves),
            training_support=self.changes.training_support(leaves),
            state_hash=hashlib.sha256(json.dumps(changed_rows).encode()).hexdigest()[:16],
        )

    def _ids_involved(self, task: Task) -> Iterator[str]:
        """Yield the ids of the records that the task's reference solution involves.

        They are the database rows that it changes, their users, and the products whose items it
        names.
        """
        named = [item for call in task.gold_actions for item in call.arguments.get("item_ids", ())]
        for (table, key), text in self.rows.items():
            row = json.loads(self.domain.initial.row_json(table, key) or text)
            yield from (key, row.get("user_id", key))
            yield from (i["product_id"] for i in row.get("items", ()) if i["item_id"] in named)


class Tau2Environment:
    """One episode of retail or airline, which is graded on its database alone."""

    exhausted = False

    def __init__(self, goal: Goal) -> None:
        self._goal, self.gradable = goal, goal.gradable
        self._state = State(goal.domain.initial)
        self._progress: list[float] = []
        self._score = goal.score(())

    def execute(self, action: Action) -> Call:
        """Run a tool call, and score the database again if the tool is one that changes state."""
        call = self._goal.domain.execute(self._state, action)
        # Even a write that fails may have changed a row first.
        if call.write:
            self._score = self._goal.score(tuple(self._state.changed_rows().items()))
        return call

    def hear(self, speech: str, hands_over: bool) -> None:
        """Ignore the agent's words, since only the database is graded."""

    def end_turn(self) -> str:
        """Record the partial-credit score after an agent turn, and return the database's hash."""
        self._progress.append(self._score.training_support or 0.0)
        return self._score.state_hash

    def grade(self, finished: bool) -> Grade:
        """Score the episode by comparing its database with the reference solution's.

        Success needs them to be equal, and `finished`, which is false if a limit ended the episode.
        """
        state_match, support, training_support, _ = self._score
        success = finished and state_match
        return Grade(
            state_match=state_match,
            success=success,
            support=float(success) if support is None else support,
            training_support=float(success) if training_support is None else training_support,
            progress=tuple(self._progress),
            gold_ids=self._goal.ids,
        )
