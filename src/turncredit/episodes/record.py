"""The record of one episode, whether a policy played it or it was replayed from fixed calls."""

from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray


class Stop(StrEnum):
    """Why an episode ended. Only a finished one can succeed."""

    FINISHED = "finished"
    TURN_LIMIT = "turn_limit"
    TOKEN_LIMIT = "token_limit"
    BENCHMARK_LIMIT = "benchmark_limit"  # τ²-bench's on tool errors, or BFCL's on steps in a turn


@dataclass(frozen=True, slots=True)
class Call:
    """An executed tool call, with its result. `arguments` is the text of a JSON object.

    `write` says whether the benchmark declares the tool as one that changes state. BFCL declares
    nothing, so there it says whether the call did change state.
    """

    name: str
    arguments: str
    result: str
    error: bool
    write: bool


@dataclass(frozen=True, slots=True)
class Turn:
    """One message of the agent's, with what it was shown before it and the tool calls that it made.

    An episode's token sequence is each turn's `context_ids`, then its `sampled_ids`, in order.
    Nothing is ever rewritten, so every turn is trained in the context in which it was sampled.
    """

    calls: tuple[Call, ...]
    progress: float  # training support S after this turn
    state_hash: str
    context: str = ""  # what the agent was shown since its last turn
    text: str = ""
    speech: str = ""  # the part of `text` that is addressed to the user
    parse_error: str | None = None
    context_ids: tuple[int, ...] = ()
    sampled_ids: tuple[int, ...] = ()
    logprobs: tuple[float, ...] = ()  # of `sampled_ids`, at the sampling temperature

    @property
    def hands_over(self) -> bool:
        """Whether the turn is plain speech, with no call or attempt at one, so the user is next."""
        return not self.calls and self.parse_error is None


@dataclass(frozen=True, slots=True)
class UserCall:
    """A tool call that the simulated user made, as in telecom, where users act on their phones."""

    turns_before: int  # how many agent turns came before it
    call: Call


@dataclass(frozen=True, slots=True)
class Episode:
    """One attempt of an agent at a task: its turns, why it ended, and the verifier's scores.

    `success` is the benchmark's official verdict, and `state_match` is the part of that verdict
    that looks at the final state. `support` is the partial-credit score on which policies are
    evaluated: the share of the reference solution's changes that were made. `training_support` is
    the dense reward S, which also counts the values that the reference solution creates.
    `replicate` numbers the episodes of one task and seed.
    """

    task_id: str
    seed: int
    replicate: int
    turns: tuple[Turn, ...]
    stop: Stop
    state_match: bool
    success: bool
    support: float
    training_support: float
    gradable: bool = True  # if not, the task counts toward success and not toward support
    user_calls: tuple[UserCall, ...] = ()
    gold_ids: tuple[str, ...] = ()  # of the users, orders and so on that gold's writes involve

    @property
    def calls(self) -> tuple[Call, ...]:
        """All the tool calls that the agent made in the episode, in order."""
        return tuple(call for turn in self.turns for call in turn.calls)

    @property
    def token_count(self) -> int:
        """The episode's length in tokens, counting both what the agent was shown and sampled."""
        return sum(len(turn.context_ids) + len(turn.sampled_ids) for turn in self.turns)

    @property
    def progress_deltas(self) -> NDArray[np.float64]:
        """How much each agent turn changed the verifier's score, initially 0. Shape: (turns,)."""
        return np.diff([0.0, *(turn.progress for turn in self.turns)])

    @property
    def user_turn_slices(self) -> list[slice]:
        """For each message of the user's, the slice of `turns` in which the agent answered it."""
        ends = (number for number, turn in enumerate(self.turns, start=1) if turn.hands_over)
        return [slice(*bounds) for bounds in pairwise(sorted({0, *ends, len(self.turns)}))]
