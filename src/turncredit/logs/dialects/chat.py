"""Group OpenAI-style chat messages into the agent's turns, and find each turn's tool calls.

Each message of the agent's is a turn. Its calls are `tool_calls`, a `function_call`, blocks of its
content or <tool_call> tags. Failing those, they are counted by the tool messages that answer.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from turncredit.logs.faults import BadEpisode
from turncredit.logs.records import decoded
from turncredit.wording import listed

Message = dict[str, Any]

SEVERAL = "it holds several conversations. Save each with its reward, as one object a line"

_AGENT_ROLES = ("assistant", "model", "agent", "ai", "gpt")
_TOOL_ROLES = ("tool", "function", "ipython", "tool_response", "tool_result", "observation")
_OTHER_ROLES = ("system", "developer", "user", "human")
_CALL_TYPE = re.compile(r"(server_|mcp_)?(tool|function)[_-]?(use|call)", re.IGNORECASE)
_CALL_KEYS = ("functionCall", "function_call", "toolUse")  # of Gemini's and Bedrock's blocks
# A template may open the thought itself, and a limit on tokens may leave it open.
_THOUGHT_ENDS = re.compile(
    r"(?:<|◁|\[(?=/?THINK\]))(/?)(?:\w+:)?(?i:think|thinking|thought|reasoning|scratchpad)[>▷\]]"
)
_TAGGED_NAME = re.compile(r"""["']name["']\s*:\s*["']([^"']*)|<function=([^>]*)""")
_BARE_NAME = re.compile(r"\s*([\w.-]+)\s*[(<{]")  # the tag's arguments follow in any syntax
_CALL_END = re.compile(r"</tool_call>|[})>]\s*$")


@dataclass(slots=True)
class ChatTurn:
    """One message of the agent's, with the calls that it made and the replies that it got."""

    messages: list[Message]  # the agent's message, and all that follow until its next
    speech: str  # the text of the agent's message, without its reasoning
    calls: list[str]  # the names of the tools that were called


def is_from_agent(message: Message) -> bool:
    """Whether a chat message was written by the agent, under any of the usual roles."""
    return message["role"].lower() in _AGENT_ROLES


def as_message(entry: Any) -> Message:
    """Return the message in an entry of a conversation, which may be one of the API's `choices`."""
    entry = decoded(entry)
    if isinstance(entry, list):
        raise BadEpisode(SEVERAL)
    message = entry if isinstance(entry, dict) else {}
    if not message.get("role") and isinstance(message.get("message"), dict):
        message = message["message"]
    if not isinstance(message.get("role"), str):
        keys = f"; it has {listed([key[:40] for key in message], 4)}" if message else ""
        raise BadEpisode(f"one of its messages has no `role`{keys}")
    return message


def unknown_agent_roles(messages: Sequence[Message]) -> list[str]:
    """List the chat roles that we do not recognise, on messages that may be the agent's.

    Ignoring those messages could miscount turns or calls. A message is suspect if it holds tool
    calls, if its role contains "call", or if no message has a known role of the agent's.
    """
    is_answered = any(map(is_from_agent, messages))
    return [
        message["role"]
        for message in messages
        if (role := message["role"].lower()) not in (*_AGENT_ROLES, *_TOOL_ROLES, *_OTHER_ROLES)
        and (not is_answered or message.get("tool_calls") or "call" in role)
    ]


def turns_in(messages: Sequence[Message]) -> list[ChatTurn]:
    """Group chat messages into the agent's turns, and find each turn's calls."""
    turns: list[ChatTurn] = []
    for message in messages:
        if is_from_agent(message):
            speech = _speech(message)
            calls = _listed_calls(message) or _tagged_calls(speech, message is messages[-1])
            turns.append(ChatTurn([message], speech, calls))
        elif turns:
            turns[-1].messages.append(message)
    for turn in turns:
        if not turn.calls:  # in a syntax of the model's own, so that only the replies show them
            replies = takewhile(lambda m: m["role"].lower() in _TOOL_ROLES, turn.messages[1:])
            turn.calls = [str(reply.get("name")) for reply in replies]
    return turns


def content_of(message: Message) -> Any:
    """Return a message's content: a text, a list of blocks, or None."""
    return message.get("content") or message.get("parts")


def _blocks(message: Message) -> list[Message]:
    content = content_of(message)
    parts = content if isinstance(content, list) else [content]
    return [part if isinstance(part, dict) else {"text": part} for part in parts]


def _speech(message: Message) -> str:
    """Return the text of a message, without the model's reasoning."""
    text = "".join(
        block["text"]
        for block in _blocks(message)
        if isinstance(block.get("text"), str)
        and not (block.get("thought") or re.match("reasoning|thinking", str(block.get("type"))))
    )
    pieces = _THOUGHT_ENDS.split(text)
    # A piece is speech unless the tag before it opens a thought, or the tag after it closes one.
    closes = [True, *map(bool, pieces[1::2]), False]
    return "".join(piece for n, piece in enumerate(pieces[::2]) if closes[n] and not closes[n + 1])


def _listed_calls(message: Message) -> list[str]:
    """Name the tools of the calls that a message holds as data, in a field or as blocks."""
    calls = message.get("tool_calls") or message.get("toolCalls")
    if calls := decoded(calls) or message.get("function_call"):
        return list(map(_name, calls if isinstance(calls, list) else [calls]))
    blocks = _blocks(message)
    calls = [block for block in blocks if _CALL_TYPE.fullmatch(str(block.get("type")))]
    return list(map(_name, calls or [b[key] for b in blocks for key in _CALL_KEYS if b.get(key)]))


def _tagged_calls(speech: str, is_last: bool) -> list[str]:
    """Name the tools of the calls that a message's text holds in <tool_call> tags."""
    if is_last and not re.search(r"</tool_call>\s*(<\|\w+\|>\s*)*$", speech):
        return []  # it was cut off, or only spoke of calls, and nothing answered
    # A stop token may take the closing tag, but a call that ends in mid-word was never made.
    tagged = [call for call in speech.split("<tool_call>")[1:] if _CALL_END.search(call)]
    named = (_TAGGED_NAME.search(call) or _BARE_NAME.match(call) for call in tagged)
    return ["".join(found.groups("")) for found in named if found]


def _name(call: Any) -> str:
    if isinstance(call := decoded(call), dict):
        function = call.get("function") or call.get("custom")
        names = function, call.get("name"), call.get("toolName")
        for name in (function.get("name"),) if isinstance(function, dict) else names:
            if isinstance(name, str):
                return name
    raise BadEpisode("one of its tool calls has no name")
