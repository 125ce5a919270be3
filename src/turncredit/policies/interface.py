"""The interfaces of the rollout loop: an engine samples tokens, and a dialogue interprets them."""

from collections.abc import Collection, Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from turncredit.benchmarks.interface import Action
from turncredit.benchmarks.transcript import Transcript
from turncredit.episodes.record import Call, Stop

T = TypeVar("T")

USER = "simulated user"  # the name of that speaker. No arm can have it
OVERFLOW = (
    "float16 has overflowed: it holds nothing above 65,504. If only a large update causes it, "
    "lower `update.learning_rate`. Otherwise this model needs `precision: float32` with "
    "`engine: torch`, since bfloat16 rounds most of an update away"
)


@dataclass(frozen=True)
class Speaker:
    """A model to sample from, with its LoRA adapter if any, its temperature and its stop tokens.

    It may be the base policy, a trained policy, or the simulated user.
    """

    model: Path
    adapter: Path | None
    temperature: float
    stop_ids: Collection[int]


@dataclass(frozen=True, slots=True)
class Prompt:
    """A request to an engine to sample one turn of an episode."""

    token_ids: Sequence[int]  # the whole episode so far
    max_tokens: int
    noise_seed: int
    speaker: str = "base"


@dataclass(frozen=True, slots=True)
class Sample:
    """The tokens that an engine sampled for one turn, and the log-probability of each."""

    token_ids: tuple[int, ...]  # with the stop token, if one was sampled
    logprobs: tuple[float, ...]


# A generator that yields a Prompt whenever it needs a turn, is sent the Sample, and returns a T.
SamplingCoroutine = Generator[Prompt, Sample, T]


class Engine(Protocol):
    """The interface of a sampler that generates turns for many episodes at once (PyTorch or vLLM).

    Each running episode is known by a number, its slot, which it keeps until it ends. An episode
    has at most one request pending.
    """

    def submit(self, slot: int, prompt: Prompt) -> None:
        """Start to sample a turn for the running episode numbered `slot`, and do not wait."""

    def collect(self) -> dict[int, Sample]:
        """Wait until at least one requested turn is sampled, and return the finished turns.

        Each is under the number (slot) with which its episode's prompt was submitted.
        """

    def clear_cache(self) -> None:
        """Drop the KV cache of an idle engine, so that past episodes cannot affect rounding."""


@dataclass(frozen=True, slots=True)
class Context:
    """Tokens that the agent reads but did not sample, such as a request or a tool's result."""

    token_ids: tuple[int, ...]
    text: str


@dataclass(frozen=True, slots=True)
class Message:
    """A sampled turn, decoded and parsed into tool calls and speech."""

    text: str
    actions: tuple[Action, ...] = ()
    parse_error: str | None = None
    speech: str = ""  # the part of the text that is addressed to the other party
    cut_off: bool = False  # by the limit on a turn's tokens, so it lacks its stop token

    @property
    def hands_over(self) -> bool:
        """Whether this turn attempts no tool call, and so ends its speaker's go.

        After such a turn of the agent's, the user speaks next, and the other way round.
        """
        return not self.actions and self.parse_error is None


class Dialogue(Protocol):
    """A dialogue translates, for one episode, between the agent's tokens and its tools and user."""

    def parse(self, token_ids: Sequence[int]) -> Message:
        """Decode the tokens of a sampled turn into speech and tool calls."""

    def next_context(
        self, message: Message | None, calls: Sequence[Call], transcript: Transcript
    ) -> SamplingCoroutine[Context | Stop]:
        """Return what the agent reads before its next turn, or the reason that the episode ends.

        `message` is the agent's last turn, or None at the start. `calls` are that turn's executed
        tool calls. The coroutine yields prompts only if a model plays the user.
        """
