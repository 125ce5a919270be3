"""Find the conversation in a trainer's logged record, and convert it to OpenAI's chat messages."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from turncredit.logs.dialects import atif, chat, responses, text
from turncredit.logs.faults import BadEpisode
from turncredit.logs.records import decoded, is_index, value_at
from turncredit.wording import listed

USUAL_KEYS = (
    "messages",
    "completion",
    "output",  # verl
    "response.output",  # NeMo Gym
    "steps",  # ATIF
    "trajectories.steps.-1.chat_completions",  # rLLM
    "trajectories.messages_and_choices",  # ART
)
_DEPTH_SEARCHED = 8


def as_chat(conversation: Any) -> list[chat.Message]:
    """Convert a logged conversation to OpenAI-style chat messages.

    It may be a list of chat messages, of items of OpenAI's Responses API or of steps in the Agent
    Trajectory Interchange Format (ATIF), or a whole rollout decoded into one text.
    """
    conversation = decoded(conversation)
    if isinstance(conversation, str):
        return text.as_chat(conversation)
    if not isinstance(conversation, list):
        raise BadEpisode("it has no list of messages")
    if any(map(atif.is_step, conversation)):
        conversation = atif.as_chat(conversation)
    elif any(map(responses.is_item, conversation)):
        conversation = responses.as_chat(conversation)
    # Inspect marks the examples in a sample's input, which were not the model's work.
    messages = map(chat.as_message, conversation)
    return [m for m in messages if not (chat.is_from_agent(m) and m.get("source") == "input")]


def holds_conversation(value: Any) -> bool:
    """Whether a logged value is a conversation in any format that we read, or a list of them."""
    value = decoded(value)
    if isinstance(value, list):
        return any(_is_message(entry) or holds_conversation(entry) for entry in value)
    return text.has_calls(value)


def conversation_key(records: Sequence[Any], given: str | None) -> str | None:
    """Find where a log's records keep their conversation, as a dotted path of nested keys.

    Only the path `given` is tried, if the user gave one, and otherwise the usual ones, such as
    `messages`. Returns None if none of them leads to a conversation.
    """
    records = [record for record in records if isinstance(record, dict)]
    for key in [given] if given else USUAL_KEYS:
        if any(_holds_answers(value_at(record, key)) for record in records):
            return key
    # Any list will do under the plainest key, so that the reader says what is wrong with it.
    key = given or USUAL_KEYS[0]
    lists = [value for r in records if isinstance(value := decoded(value_at(r, key)), list)]
    return key if lists and (not given or any(map(any, lists))) else None


def what_was_found(record: dict[str, Any], given: str | None) -> str:
    """Explain, for an error message, why no messages were found in a log's record.

    The text says what the record holds, and which option would help. `given` is the dotted path at
    which the user said the messages are, if any.
    """
    found = f"its keys are {listed([key[:40] for key in record], 8)}"
    for key in [given] if given else ("messages", "completion", "output", "response"):
        if isinstance(value := value_at(record, key), str):
            found = f"`{key}` is text, and no <tool_call> tag in its first records shows a call"
        elif given:
            found = f"`{key}` is {'no list of messages' if value else 'not there'}; {found}"
    keys = list(dict.fromkeys(_conversation_keys(record, _DEPTH_SEARCHED)))
    if len(keys) > 2 or len({re.sub(r"\d+", "", key) for key in keys}) < len(keys):
        return f"{found}, and {chat.SEVERAL}"  # such as under each task's id, or pandas' row labels
    if keys:
        return f"{found}. Give {' or '.join(f'--field messages={key}' for key in keys)}"
    return f"{found}. Log each episode's `messages`, as a list with a `role` for each"


def episodes_in(
    record: Any, keys: Mapping[str, str], owners: tuple[Any, ...] = ()
) -> Iterator[tuple[Mapping[str, str], tuple[Any, ...]]]:
    """Find the episodes in a log's record, which may hold one conversation or a list of them.

    Args:
        record: One record of a log.
        keys: The dotted path of each field. A list on the path to `messages` holds episodes.
        owners: The entries of the lists that were entered so far, innermost first.

    Yields:
        An episode's paths, with its indices put in; and the objects around the episode, in which
        its other fields are looked for, from the innermost to the record itself.
    """
    parts = keys["messages"].split(".")
    for depth in range(1, len(parts)):
        head = ".".join(parts[:depth])
        entries = decoded(value_at(record, head))
        if isinstance(entries, list) and not is_index(parts[depth]):
            if any(isinstance(found, dict) for found in value_at(record, keys["messages"])):
                break  # each entry holds one message, and not a conversation
            for index, entry in enumerate(entries):
                inner = {
                    name: f"{head}.{index}{key[len(head) :]}" if key.startswith(f"{head}.") else key
                    for name, key in keys.items()
                }
                yield from episodes_in(record, inner, (entry, *owners))
            return
    yield keys, (*owners, record)


def _is_message(entry: Any) -> bool:
    entry = decoded(entry)
    has_role = isinstance(entry, dict) and isinstance(entry.get("role"), str)
    return has_role or responses.is_item(entry) or atif.is_step(entry)


def _holds_answers(value: Any) -> bool:
    """Whether a value is a conversation that goes beyond the system's and the user's prompt."""
    value = decoded(value)
    roles = value_at(value, "role") if isinstance(value, list) else [None]
    return holds_conversation(value) and any(role not in ("system", "user") for role in roles)


def _conversation_keys(value: Any, depth: int) -> Iterator[str]:
    """Yield the dotted paths at which a value holds conversations, down to a given depth."""
    value = decoded(value)
    if isinstance(value, list) and depth:
        for entry in value[:3]:
            yield from _conversation_keys(entry, depth - 1)
    elif isinstance(value, dict) and depth:
        for key, inner in value.items():
            if _holds_answers(inner):
                yield key[:80]
            else:
                yield from (f"{key[:80]}.{rest}" for rest in _conversation_keys(inner, depth - 1))
