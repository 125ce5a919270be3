"""Classify the first error of a retail or airline episode that left the database wrong.

A write is a call that changes state, and a read is a look-up. Reference solutions often omit the
reads, so a wrong write is judged by data flow: it is an error at a read if the agent had not looked
up what the right write needs.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from turncredit.benchmarks.interface import Action
from turncredit.benchmarks.tau2.domain import Domain, RowId, State
from turncredit.benchmarks.tau2.environment import LeafPath, flatten
from turncredit.density.error_classes import ErrorClass
from turncredit.episodes.record import Episode, Turn

_LOOKED_UP = ("_id", "_ids", "flight_number", "address1")  # endings of arguments' names
_TARGETS = ("order_id", "reservation_id", "user_id")  # the row that a write is aimed at
_LOOK_UPS = ("find_", "get_", "search_")


@dataclass(frozen=True, eq=False)
class _Write:
    """One state-changing call that the agent attempted, with the index of its turn."""

    action: Action
    turn: int
    refused: bool


def error_class(
    episode: Episode, domain: Domain, gold: Sequence[Action], finished: bool
) -> ErrorClass:
    """Blame a failed τ²-bench episode on a missed look-up, a wrong change, or a missing change.

    A write is a call that changes state. The error is the first write that did lasting harm, or
    that was the last, refused, try at a write that is still due. If there is no such write, the
    error is a look-up that failed for good, or else the missing write.

    Args:
        episode: The replayed episode.
        domain: The benchmark's domain, on which the writes are run again.
        gold: The calls of the task's reference solution.
        finished: Whether the episode ended by itself, and not at a limit.
    """
    due = accepted_writes(gold, domain)
    writes = [
        _Write(Action(call.name, json.loads(call.arguments)), number, call.error)
        for number, turn in enumerate(episode.turns)
        for call in turn.calls
        if call.write
    ]
    accepted = [write for write in writes if not write.refused]
    harmful = _harmful(accepted, domain, domain.state_after(gold))
    done: dict[_Write, Action] = {}
    for write in accepted:
        if same := next((right for right in due if _is_same(write.action, right)), None):
            due.remove(same)
            done[write] = same

    intended: dict[_Write, Action | None] = {}
    for write in writes:
        if write.refused:
            made_later = [right for other, right in done.items() if other.turn >= write.turn]
            if (right := _intended(write.action, [*made_later, *due])) in due:
                intended[write] = right
        elif write in harmful and write not in done:
            intended[write] = _intended(write.action, due)
    for write, right in intended.items():
        # A refusal changes nothing, so another try at the same write supersedes it.
        tries = (other for other in intended if intended[other] is right)
        if not (write.refused and any(not t.refused or t.turn > write.turn for t in tries)):
            return _by_data_flow(write, right, due, episode)
    if not due:
        return ErrorClass.WRITE  # gold's writes in another order, or a refusal that changed a row
    if _has_failed_look_up(episode) and any(_is_unread(right, episode.turns) for right in due):
        return ErrorClass.READ
    return ErrorClass.MISSING_WRITE if finished else ErrorClass.UNKNOWN


def accepted_writes(actions: Iterable[Action], domain: Domain) -> list[Action]:
    """Run `actions` in order on a fresh database, and list the state-changing ones that worked."""
    state = State(domain.initial)
    run = [(action, domain.execute(state, action)) for action in actions]
    return [action for action, call in run if call.write and not call.error]


def _has_failed_look_up(episode: Episode) -> bool:
    """Whether, for some look-up tool, the episode's last call of it returned an error.

    The tools that find a user, by email or by name, count as one.
    """
    last = {
        call.name.partition("_by_")[0]: call
        for call in episode.calls
        if call.name.startswith(_LOOK_UPS)
    }
    return any(call.error for call in last.values())


def _harmful(writes: Sequence[_Write], domain: Domain, gold: State) -> set[_Write]:
    """Find which of the agent's state-changing calls left a wrong value in the database.

    Those are the last to set each value that differs from `gold`, the reference solution's
    database.
    """
    state = State(domain.initial)
    rows = [state.changed_rows()]
    for write in writes:
        domain.execute(state, write.action)
        rows.append(state.changed_rows())
    last_set = {
        path: write
        for write, before, after in zip(writes, rows, rows[1:], strict=False)
        for path in _differences(before, after, domain)
    }
    wrong = _differences(rows[-1], gold.changed_rows(), domain)
    return {last_set[path] for path in wrong if path in last_set}


def _differences(a: dict[RowId, str], b: dict[RowId, str], domain: Domain) -> Iterator[LeafPath]:
    for row in a.keys() | b.keys():
        initial = domain.initial.row_json(*row) or "{}"
        one, other = (flatten(json.loads(rows.get(row, initial)), row) for rows in (a, b))
        yield from {path for path, _ in one.items() ^ other.items()}


def _is_same(made: Action, right: Action) -> bool:
    return made.name == right.name and made.arguments == right.arguments


def _intended(made: Action, due: Sequence[Action]) -> Action | None:
    """Guess which correct call the agent was attempting with its wrong or refused call `made`.

    `due` has the reference solution's outstanding calls. Returns the most similar one that has the
    same tool, or the same order, reservation or user. If none has, returns None.
    """

    def likeness(right: Action) -> tuple[bool, bool, int]:
        same_target = _target(made) == _target(right)
        return same_target, made.name == right.name, len(_ids(made) & _ids(right))

    return max((right for right in due if any(likeness(right)[:2])), key=likeness, default=None)


def _by_data_flow(
    write: _Write, right: Action | None, due: Sequence[Action], episode: Episode
) -> ErrorClass:
    """Decide whether to blame a wrong state-changing call on itself or on a skipped look-up.

    Returns WRITE if the agent had already looked up what the correct call needs, and READ if it
    guessed. A refused guess whose look-up came later gives MISSING_WRITE. `right` is the correct
    call, from the reference solution. If it is None, all the calls still `due` are considered.
    """
    made = write.action
    if right is not None and right.name != made.name and _target(right) == _target(made):
        return ErrorClass.WRITE  # no look-up would have made this tool right

    def is_guess(turns: Sequence[Turn]) -> bool:
        return any(_is_unread(other, turns, made) for other in ([right] if right else due))

    # Results of the write's own turn came too late for it.
    if not is_guess(episode.turns[: write.turn]):
        return ErrorClass.WRITE
    # A refused guess is made good by a later look-up, and then only the write is missing.
    made_good = write.refused and not is_guess(episode.turns)
    return ErrorClass.MISSING_WRITE if made_good else ErrorClass.READ


def _is_unread(right: Action, turns: Sequence[Turn], made: Action | None = None) -> bool:
    """Whether the agent's `turns` failed to look up what the reference call `right` needs.

    They did if they never opened its order, reservation or user, or if no result showed one of its
    ids. The ids that the agent's attempt `made` got right needed no look-up, since the user may
    have said them.
    """
    answered = [call for turn in turns for call in turn.calls if not call.error]
    shown = "\n".join(call.result for call in answered)
    known = _ids(made) if made else set()
    target = _target(right)
    is_opened = target in known or any(target in call.arguments for call in answered)
    return not is_opened or any(value not in shown for value in _ids(right) - known)


def _target(action: Action) -> str:
    return next((str(action.arguments[name]) for name in _TARGETS if name in action.arguments), "")


def _ids(action: Action) -> set[str]:
    """Collect the values of an action's arguments that an agent has to look up, such as ids."""
    leaves: dict[LeafPath, Any] = flatten(dict(action.arguments))
    return {
        str(value)
        for path, value in leaves.items()
        if any(str(name).endswith(_LOOKED_UP) for name in path)
    }
