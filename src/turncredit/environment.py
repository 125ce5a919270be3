"""The interface of a user's own benchmark. These names are public.

A benchmark is a Python file with two functions: `tasks()` lists the ids of its tasks, and
`start(task_id)` returns a new `Environment`. The same calls must always give the same results.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any

__all__ = ["Environment", "ToolError"]


class ToolError(Exception):
    """A tool's refusal, raised in `Environment.call`. The agent sees the message, and plays on."""


class Environment(ABC):
    """One episode of a user's own benchmark: its prompt, its tools, its user and its score.

    Subclass this, and define at least `reply` and `progress`.
    """

    system: str = ""
    """The agent's system prompt."""
    tools: Sequence[Mapping[str, Any]] = ()
    """The agent's tools, each with a `name`, a `description`, and `parameters` as JSON Schema."""
    writes: Collection[str] = ()
    """The names of the tools that change state."""

    @abstractmethod
    def reply(self, speech: str | None) -> str | None:
        """Return the user's answer to an agent message without calls, or None to end the episode.

        `speech` is the text of that message. The first call passes None, for the opening words.
        """

    def call(self, tool: str, arguments: Mapping[str, Any]) -> str:
        """Run one of `tools`, and return the result that the agent is shown.

        The arguments come from a model, so check them, and raise `ToolError` to refuse.
        """
        raise ToolError(f"{tool} does nothing")

    @abstractmethod
    def progress(self) -> float:
        """Return the verifier's partial-credit score so far, from 0 at the start to at most 1.

        The score at the end of the episode is the episode's reward.
        """

    def success(self) -> bool:
        """Return whether the task is solved. By default, that is whether `progress` is 1."""
        return self.progress() == 1

    def state(self) -> str:
        """Return text that is equal for equal states, by which a scheme like GiGPO groups turns."""
        return ""
