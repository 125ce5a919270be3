"""Find where a failed BFCL episode first went wrong, judged against the reference solution."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from turncredit.episodes.record import Call, Episode, Turn

BASE_EPISODES_FILE = "base_episodes.parquet"
FIRST_ERRORS_FILE = "first_errors.json"
FIRST_ERRORS_FORMAT = "first_errors/1"


class ErrorKind(StrEnum):
    """How a failed BFCL episode first departed from the reference solution.

    It did something else where a look-up was next (READ), got a change of state wrong or made one
    unasked (WRITE), or replied to the user while a call was still needed (STOPPED_EARLY).
    """

    READ = "read"  # a call that changes no state was due, and the agent did something else
    WRITE = "write"  # a change of state was due, or nothing was and the agent made one
    STOPPED_EARLY = "stopped_early"  # it handed over to the user while a call was due
    OTHER = "other"  # a limit ended it, or it made the gold calls and still failed


@dataclass(frozen=True)
class FirstError:
    """The turn at which a failed episode first went wrong, and how.

    `due` is the tool that the reference solution calls there, and `made` the one the agent called.
    """

    kind: ErrorKind
    user_turn: int  # both count from 1
    agent_turn: int
    due: str | None = None  # the gold trajectory's next tool
    made: str | None = None  # the agent's tool. None if it spoke, or its call was malformed
    changed_state: bool = False  # whether the agent's call did, so that `visible` credits it


def first_error(episode: Episode, reference: Episode) -> FirstError:
    """Find the first error from which a failed BFCL episode did not recover.

    `reference` is the task's gold (reference-solution) calls, replayed as an episode. The error
    is a departure from those calls, in the first user turn that failed. A wrong call does not count
    if it changed nothing and the agent then made the right call.
    """
    asked = zip(episode.user_turn_slices, reference.user_turn_slices, strict=False)
    user_turn = 0
    for user_turn, (span, gold_span) in enumerate(asked, start=1):
        due = [turn for turn in reference.turns[gold_span] if turn.calls]
        if due and not any(episode.progress_deltas[span] > 0):
            return _within(user_turn, episode.turns, span, due)
    return FirstError(ErrorKind.OTHER, user_turn, len(episode.turns))


def _within(user_turn: int, turns: Sequence[Turn], span: slice, due: list[Turn]) -> FirstError:
    """Find the first error in `turns[span]`, the agent's failed answer to one user message.

    `user_turn` numbers that message, and `due` has the reference solution's turns for it. Each turn
    that the agent matches is removed from `due`.
    """
    astray: FirstError | None = None
    for number, turn in enumerate(turns[span], start=span.start + 1):
        if turn.hands_over:
            if due and not astray:
                return FirstError(ErrorKind.STOPPED_EARLY, user_turn, number, due[0].calls[0].name)
            break
        for call in turn.calls or [None]:
            match = next((d for d in due if call and _repeats(call, turn, d)), None)
            wrote = bool(call and call.write)
            if match and match is due[0]:
                astray = None
            elif not astray and (due or wrote):
                gold = due[0].calls[0] if due else None
                kind = ErrorKind.READ if gold and not gold.write else ErrorKind.WRITE
                tools = gold.name if gold else None, call.name if call else None
                astray = FirstError(kind, user_turn, number, *tools, wrote)
            if match:
                due.remove(match)
            elif astray and wrote:
                return astray
    return astray or FirstError(ErrorKind.OTHER, user_turn, span.stop)


def _repeats(call: Call, turn: Turn, gold: Turn) -> bool:
    """Whether a `call` made in `turn` did the same as the reference solution's turn `gold`.

    The tool and its result must be equal, and so must the state after a call that changes it. The
    arguments may be spelt differently.
    """
    same_answer = (call.name, call.result) == (gold.calls[0].name, gold.calls[0].result)
    return same_answer and (not call.write or turn.state_hash == gold.state_hash)
