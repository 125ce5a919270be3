"""What the rollout loop needs from a benchmark."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from turncredit.episodes.record import Call


@dataclass(frozen=True, slots=True)
class Action:
    """A tool call that has not been executed yet."""

    name: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Grade:
    state_match: bool
    success: bool
    support: float
    training_support: float


class Environment(Protocol):
    """The state of one episode of one task."""

    def execute(self, action: Action) -> Call:
        """Run a tool. A failure is returned as the call's result, for the agent to see."""

    @property
    def progress(self) -> float:
        """Training support S of the present state."""

    @property
    def state_hash(self) -> str:
        """Equal for equal states of one task."""

    def grade(self, finished: bool) -> Grade:
        """Score the present state. `finished` is false if a limit ended the episode."""
