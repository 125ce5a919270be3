"""Classify a failed episode's first mistake: a stop, a skipped look-up, or a wrong call."""

import json
from collections.abc import Collection, Sequence
from enum import StrEnum

from turncredit.episodes.record import Call, Episode, Turn

MISTAKES_FILE = "mistakes.json"
MISTAKES_FORMAT = "mistakes/1"


class Mechanism(StrEnum):
    """The kind of an agent's first mistake in an episode.

    It stopped early, skipped a needed step, made a wrong look-up, or made a wrong change of state.
    """

    STOPPED = "stopped"  # stopped, or talked, where a call was due
    SKIPPED = "skipped"  # skipped a look-up or another prerequisite
    WRONG_READ = "wrong_read"  # a wrong argument or tool at a read
    WRONG_WRITE = "wrong_write"  # a wrong, unasked or repeated write


def first_mistake(episode: Episode, gold: Episode, writes: Collection[str]) -> Mechanism | None:
    """Classify the first mistake in a failed episode that the agent did not make good.

    `gold` is the reference solution of the same generated task, with every look-up, replayed as an
    episode. `writes` names the tools that change state. Returns None for a malformed turn, or if no
    mistake was found.
    """
    score = 0.0
    for span, gold_span in zip(episode.user_turn_slices, gold.user_turn_slices, strict=False):
        turns = episode.turns[span]
        due = [call for turn in gold.turns[gold_span] for call in turn.calls]
        if astray := _first_astray(turns, due, writes):
            return _mechanism(*astray, writes)
        if turns[-1].progress <= score:  # BFCL wants a look-up even where a guess was right
            return Mechanism.SKIPPED
        score = turns[-1].progress
    return None


def _first_astray(
    turns: Sequence[Turn], due: Sequence[Call], writes: Collection[str]
) -> tuple[Turn, Sequence[Call]] | None:
    """Find the turn at which the agent left the reference solution's calls, `due`, for good.

    Returns that turn and the calls that were still due then, or None if there is no such turn.
    `writes` names the tools that change state.
    """
    astray = None
    for turn in turns:
        call = turn.calls[0] if turn.calls else None
        if call and (done := _calls_done_by(call, due, writes)):
            astray, due = None, due[done:]
        elif call and call.write and not call.error:  # an accepted write cannot be taken back
            return astray or (turn, due)
        elif due:
            astray = astray or (turn, due)
    return astray


def _calls_done_by(call: Call, due: Sequence[Call], writes: Collection[str]) -> int:
    """Count how many steps the agent's `call` advances along the reference solution.

    `due` has the solution's remaining calls. Matching the third gives 3, if the two skipped are
    only look-ups. The count is 0 if it matches none, or skips a state-changing tool (`writes`).
    """
    for count, gold in enumerate(due, start=1):
        if (call.name, json.loads(call.arguments)) == (gold.name, json.loads(gold.arguments)):
            return count
        if gold.name in writes:
            break
    return 0


def _mechanism(turn: Turn, due: Sequence[Call], writes: Collection[str]) -> Mechanism | None:
    if not turn.calls:
        return None if turn.parse_error else Mechanism.STOPPED
    made, due_tools = turn.calls[0].name, [call.name for call in due]
    if made in due_tools[1:] and made != due_tools[0] and due_tools[0] not in writes:
        return Mechanism.SKIPPED
    return Mechanism.WRONG_WRITE if made in writes else Mechanism.WRONG_READ
