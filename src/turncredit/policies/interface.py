"""What the rollout loop needs from a policy: an engine for tokens, and their meaning."""

from collections.abc import Collection, Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from turncredit.benchmarks.interface import Action
from turncredit.benchmarks.transcript import Transcript
from turncredit.episodes.record import Call, Stop

T = TypeVar("T")

USER = "simulated user"  # no arm can have this name
OVERFLOW = (
    "float16 has overflowed: it holds nothing above 65,504. If only a large update causes it, "
    "lower `update.learning_rate`. Otherwise this model needs `precision: float32` with "
    "`engine: torch`, since bfloat16 rounds most of an update away"
)


@dataclass(frozen=True)
class Speaker:
    """An arm's policy, the base policy, or the simulated user."""

    model: Path
    adapter: Path | None
    temperature: float
    stop_ids: Collection[int]


@dataclass(frozen=True, slots=True)
class Prompt:
    """A request for one turn."""

    token_ids: Sequence[int]  # the whole episode so far
    max_tokens: int
    noise_seed: int
    speaker: str = "base"


@dataclass(frozen=True, slots=True)
class Sample:
    token_ids: tuple[int, ...]  # with the stop token, if one was sampled
    logprobs: tuple[float, ...]


# Work that asks an engine for turns as it goes, and then has a result.
SamplingCoroutine = Generator[Prompt, Sample, T]


class Engine(Protocol):
    """An episode keeps its slot until it ends, and has one request at a time."""

    # Whether its steps follow from its requests, never from timing. Only then do results repeat.
    in_lockstep: bool

    def submit(self, slot: int, prompt: Prompt) -> None:
        """Ask for the next turn of the episode in this slot."""

    def collect(self) -> dict[int, Sample]:
        """Wait for at least one of the submitted turns."""

    def forget(self) -> None:
        """When idle: in lockstep, what is sampled next is what a new engine would sample."""


@dataclass(frozen=True, slots=True)
class Context:
    """Tokens that the agent reads and did not sample."""

    token_ids: tuple[int, ...]
    text: str


@dataclass(frozen=True, slots=True)
class Message:
    """What some sampled tokens say."""

    text: str
    actions: tuple[Action, ...] = ()
    parse_error: str | None = None
    speech: str = ""  # the part of the text that is addressed to the other party
    cut_off: bool = False  # by the limit on a turn's tokens, so it lacks its stop token

    @property
    def hands_over(self) -> bool:
        """Whether the turn is speech alone, to which the user replies."""
        return not self.actions and self.parse_error is None


class Dialogue(Protocol):
    """One episode's translation between the agent's tokens and everyone else."""

    def parse(self, token_ids: Sequence[int]) -> Message:
        """The speech and calls in a sampled turn."""

    def next_context(
        self, message: Message | None, calls: Sequence[Call], transcript: Transcript
    ) -> SamplingCoroutine[Context | Stop]:
        """What the agent reads after `message` and its `calls`, or at first; or why it is over."""
