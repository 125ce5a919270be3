"""The interface between a benchmark and the loop that plays its episodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from turncredit.episodes.record import Call

Tool = Mapping[str, Any]  # `name`, `description`, and `parameters` as JSON Schema


@dataclass(frozen=True, slots=True)
class Action:
    """A tool call that has not been executed yet."""

    name: str
    arguments: Mapping[str, Any]
    by_user: bool = False


@dataclass(frozen=True, slots=True)
class Grade:
    """A verifier's scores for one episode: whether it succeeded, and its partial credit.

    `state_match` says whether the final state is right. `support` is the partial credit used in
    evaluation, and `training_support` the one used as the dense training reward.
    """

    state_match: bool
    success: bool
    support: float
    training_support: float
    progress: tuple[float, ...]
    """The reward S after each agent turn. BFCL can give these only once a user turn is over."""
    gradable: bool = True
    gold_ids: tuple[str, ...] = ()


class Environment(Protocol):
    """The state of one episode of one task, which runs the tool calls and grades the outcome."""

    def execute(self, action: Action) -> Call:
        """Run a tool. A failure is returned as the call's result, for its caller to see."""

    def hear(self, speech: str, hands_over: bool) -> None:
        """Take in the text of an agent's message. `hands_over` says that the user speaks next."""

    def end_turn(self) -> str:
        """Close an agent turn, once the user has reacted to it, and return the state's hash."""

    @property
    def exhausted(self) -> bool:
        """Whether one of the benchmark's own limits has ended the episode."""

    def grade(self, finished: bool) -> Grade:
        """Score the present state. `finished` is false if a limit ended the episode."""


@dataclass(frozen=True)
class Briefing:
    """The system prompt and the tools that a chat model is given before it first speaks."""

    system: str
    tools: Sequence[Tool]
    # The benchmark's own description of the tools, for models that write Python-style calls.
    call_list_prompt: str | None = None


@dataclass(frozen=True)
class UserBriefing(Briefing):
    """A simulated user's prompt and tools, the agent's greeting, and the words that end a chat."""

    greeting: str = ""
    farewells: Sequence[str] = ()


@dataclass(frozen=True)
class UserMessage:
    """A scripted message of the user's, with any tools that the agent gains along with it."""

    text: str
    new_tools: Sequence[Tool] = ()
    call_list_prompt: str | None = None  # both, as the benchmark words them for Python-style calls


class ChatEnvironment(Environment, Protocol):
    """An environment that a pretrained chat model can play, with prompts and a user."""

    @property
    def briefing(self) -> Briefing:
        """The system prompt and the tools that the agent is given."""

    @property
    def user_briefing(self) -> UserBriefing | None:
        """The prompt and tools of the model that plays the user, or None for a scripted user."""

    def fixed_message(self) -> UserMessage | None:
        """Return what a scripted user says now, or None once they have no more to ask."""


@dataclass(frozen=True)
class Step:
    """One scripted agent turn to replay: its calls, its text, and the user's calls in reply."""

    actions: Sequence[Action] = ()
    speech: str = ""
    user_actions: Sequence[Action] = ()


@dataclass(frozen=True)
class TaskFacts:
    """The properties of a task that decide whether it may be used for training or be held out.

    They are the scenario that it is a variant of (`family`), whether it counts toward the
    partial-credit score (`gradable`), and whether it needs an LLM judge.
    """

    family: str  # variants of one scenario must not be on both sides of the split
    gradable: bool = True
    needs_judge: bool = False  # has assertions in natural language, which we cannot check


class Benchmark(Protocol):
    """The interface to a benchmark's published tasks: list them, start one, or get its solution."""

    def task_facts(self) -> Mapping[str, TaskFacts]:
        """Map each task's id to the properties by which training and held-out tasks are chosen.

        One is the scenario that the task is a variant of, since variants must stay on the same
        side.
        """

    def environment(self, task_id: str) -> ChatEnvironment:
        """Start a fresh episode of the task with this id."""

    def reference(self, task_id: str) -> Sequence[Step]:
        """Return the task's reference solution as agent turns to replay, with one call in each."""
