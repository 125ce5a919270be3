"""Read items of OpenAI's Responses API, as NeMo Gym and the Agents SDK log them."""

from collections.abc import Sequence
from typing import Any

from turncredit.logs.dialects.chat import Message


def is_item(entry: Any) -> bool:
    """Whether an entry is an item of the Responses API with no role: a call, result or thought."""
    return (
        isinstance(entry, dict)
        and not entry.get("role")
        and str(entry.get("type")).endswith(("_call", "_call_output", "reasoning"))
    )


def as_chat(items: Sequence[Any]) -> list[Any]:
    """Convert Responses items to chat messages. All output between two inputs is one message."""
    messages: list[Any] = []
    turn: Message | None = None
    for item in items:
        if not isinstance(item, dict) or item.get("role") not in (None, "assistant"):
            messages.append(item)
            turn = None
        elif (kind := str(item.get("type"))).endswith(("_output", "_result")):
            messages.append(item | {"role": "tool", "content": item.get("output")})
            turn = None
        else:
            if turn is None:
                messages.append(turn := {"role": "assistant", "content": [], "tool_calls": []})
            if kind.endswith("_call"):  # a hosted tool's call, such as a search, has no name
                name = item.get("name") or kind.removesuffix("_call")
                turn["tool_calls"].append({"name": name, "arguments": item.get("arguments")})
            elif item.get("role"):
                content = item.get("content") or []
                turn["content"] += content if isinstance(content, list) else [content]
    return messages
