"""One episode of a τ²-bench result file, in text or voice mode."""

import json
from collections.abc import Iterator
from itertools import takewhile
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from turncredit.logs.interface import Content, Logged
from turncredit.logs.tau.conversation import Exchange, LoggedCall, LoggedTurn, Role, tools_called
from turncredit.logs.tau.tasks import RewardInfo


def _as_text(content: Any) -> Any:
    return json.dumps(content) if isinstance(content, dict) else content


class Message(Logged):
    """A message of a τ²-bench conversation. Several tools' results may be wrapped in one."""

    role: Role = "tool"
    content: Annotated[Content, BeforeValidator(_as_text)] = ""
    id: str = ""
    tool_calls: list[LoggedCall] = Field(default_factory=list)
    tool_messages: list["Message"] = Field(default_factory=list)


class Tick(Logged):
    """A fraction of a second of a τ²-bench conversation in voice mode."""

    agent_chunk: Message | None = None
    agent_tool_calls: list[LoggedCall] = Field(default_factory=list)
    user_tool_calls: list[LoggedCall] = Field(default_factory=list)
    agent_tool_results: list[Message] = Field(default_factory=list)
    user_tool_results: list[Message] = Field(default_factory=list)


class Simulation(Logged):
    """An episode as τ²-bench logs it, with `messages` in text mode or `ticks` in voice mode."""

    id: str | None = None
    task_id: str
    termination_reason: str = "user_stop"
    reward_info: RewardInfo = Field(default_factory=RewardInfo)
    messages: list[Message] = Field(default_factory=list)
    ticks: list[Tick] = Field(default_factory=list)

    @property
    def reason(self) -> str:
        """Why the episode ended, such as `user_stop` or `max_steps`."""
        return self.termination_reason.rpartition(".")[2].lower()

    @property
    def is_solo(self) -> bool:
        """Whether the agent worked without a user, and so held the user's tools too."""
        return not self.ticks and all(message.role != "user" for message in self.messages)

    @property
    def is_answered(self) -> bool:
        """Whether the model said or called anything. The opening greeting is not the model's."""
        messages = self.messages or list(self._messages_from_ticks())
        return any(
            message.tool_calls or (message.content.strip() and (index or not self.messages))
            for index, message in enumerate(messages)
            if message.role == "assistant"
        )

    def tools(self) -> set[str]:
        """Name the tools that the episode called, or that its task's reference solution calls."""
        gold = self.reward_info.gold_actions or []
        return tools_called(self.turns()) | {action.name for action in gold}

    def turns(self) -> list[LoggedTurn]:
        """Group the episode's messages by agent turn, and pair each call with its result."""
        messages = [
            part
            for message in self.messages or self._messages_from_ticks()
            for part in message.tool_messages or [message]
        ]
        turns = [LoggedTurn()]  # for what the user does before the agent has spoken
        for index, message in enumerate(messages):
            exchanges = _exchanges(message, messages, index + 1)
            if message.role == "assistant":
                turns.append(LoggedTurn(message.content, exchanges))
            elif message.role == "user":
                turns[-1].user_exchanges += exchanges
        return turns

    def _messages_from_ticks(self) -> Iterator[Message]:
        """Convert voice mode's ticks to messages. All speech between two calls is one message."""
        speech: list[str] = []
        for tick in self.ticks:
            speech.append(tick.agent_chunk.content if tick.agent_chunk else "")
            if tick.agent_tool_calls or tick.user_tool_calls:
                said, speech = "".join(speech), []
                yield Message(role="assistant", content=said, tool_calls=tick.agent_tool_calls)
            yield from tick.agent_tool_results
            if tick.user_tool_calls:
                yield Message(role="user", tool_calls=tick.user_tool_calls)
            yield from tick.user_tool_results
        yield Message(role="assistant", content="".join(speech))


def _exchanges(message: Message, messages: list[Message], start: int) -> list[Exchange]:
    """Pair a message's calls with their results, which begin at `messages[start]`."""
    if not message.tool_calls or start == len(messages):
        return []  # the calls in the very last message never ran, since a limit came first
    following = (messages[index] for index in range(start, len(messages)))
    replies = list(takewhile(lambda reply: reply.role == "tool", following))
    by_id = {reply.id: reply.content for reply in replies}
    calls = message.tool_calls
    # Some providers give no ids, or the same one to every call.
    if len(replies) == len(calls) > len(by_id.keys() & {call.id for call in calls}):
        return [(call, reply.content) for call, reply in zip(calls, replies, strict=True)]
    return [(call, by_id.get(call.id)) for call in calls]
