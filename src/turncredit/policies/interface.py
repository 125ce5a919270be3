"""What the rollout loop needs from a policy: an engine for tokens, and their meaning."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from turncredit.benchmarks.interface import Action
from turncredit.episodes.record import Call


@dataclass(frozen=True, slots=True)
class Prompt:
    """A request for one turn."""

    token_ids: Sequence[int]  # the whole episode so far
    max_tokens: int
    noise_seed: int


@dataclass(frozen=True, slots=True)
class Sample:
    token_ids: tuple[int, ...]  # with the stop token, if one was sampled
    logprobs: tuple[float, ...]


class Engine(Protocol):
    def sample(self, prompts: dict[int, Prompt]) -> dict[int, Sample]:
        """One turn for each prompt. The keys are slots; an episode keeps its slot until it ends."""


@dataclass(frozen=True, slots=True)
class Context:
    """Tokens that the agent reads and did not sample."""

    token_ids: tuple[int, ...]
    text: str


@dataclass(frozen=True, slots=True)
class Message:
    """What the agent's sampled tokens say."""

    text: str
    actions: tuple[Action, ...] = ()
    parse_error: str | None = None
    final: bool = False


class Dialogue(Protocol):
    """One episode's translation between tokens and the benchmark."""

    def opening(self) -> Context: ...

    def parse(self, token_ids: Sequence[int]) -> Message: ...

    def reply(self, message: Message, calls: Sequence[Call]) -> Context:
        """What the agent sees after `message`, whose actions were executed as `calls`."""
