"""Classify a failed BFCL episode by the step at which it left the reference solution."""

from collections.abc import Sequence

from turncredit.density.error_classes import ErrorClass
from turncredit.episodes.first_error import ErrorKind, first_error
from turncredit.episodes.record import Call, Episode, Turn


def error_class(episode: Episode, reference: Episode) -> ErrorClass:
    """Classify a failed BFCL episode's first error: at a look-up, or a wrong or missing change.

    `reference` is the task's reference solution, replayed as an episode. The class is never
    `speech`, since BFCL grades no words.
    """
    found = first_error(episode, reference)
    if found.kind is ErrorKind.OTHER:
        return ErrorClass.UNKNOWN
    made, gold = _by_user_turn(episode.turns), _by_user_turn(reference.turns)
    failed = found.user_turn - 1
    # A turn in which the agent should wait is not graded, so a write there fails the next one.
    if failed and not gold[failed - 1] and _writes(made[failed - 1]):
        return ErrorClass.WRITE
    if found.kind is ErrorKind.READ:
        return ErrorClass.READ
    due = _writes(gold[failed])
    if found.kind is ErrorKind.STOPPED_EARLY:
        lacks_a_write = len(_writes(made[failed])) < len(due)
        return ErrorClass.MISSING_WRITE if lacks_a_write else ErrorClass.READ
    # A write was due. A refused try changes no state, so it is recognised by its tool's name.
    rest = _by_user_turn(episode.turns[found.agent_turn - 1 :])[0]
    tried = any(call.write or call.name in due for call in rest)
    return ErrorClass.WRITE if tried else ErrorClass.MISSING_WRITE


def _writes(calls: Sequence[Call]) -> list[str]:
    return [call.name for call in calls if call.write]


def _by_user_turn(turns: Sequence[Turn]) -> list[list[Call]]:
    """Group an episode's tool calls by the user message that the agent was answering.

    An agent turn without calls is its final reply to a message, and so ends a group.
    """
    calls: list[list[Call]] = [[]]
    for turn in turns:
        calls[-1] += turn.calls
        if not turn.calls:
            calls.append([])
    return calls
