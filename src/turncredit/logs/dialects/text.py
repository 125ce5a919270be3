"""Read a rollout that is one decoded text, as verl dumps it, in Qwen's or Hermes' template."""

import re

from turncredit.logs.dialects.chat import Message

# Decoding drops the special tokens, which leaves the next role's bare name on a line.
_ASSISTANT = re.compile(r"(?:\n|<\|im_start\|>)assistant\n")
_PROMPT = re.compile(r"(?:<\|im_start\|>)?(?:system|user)\n")
_RESULT = re.compile(r"<tool_response>.*?(?:</tool_response>|\Z)", re.DOTALL)


def has_calls(text: object) -> bool:
    """Whether a logged value is a string that contains a <tool_call> tag."""
    return isinstance(text, str) and "<tool_call>" in text


def as_chat(text: str) -> list[Message]:
    """Split a rollout that was logged as one string, in its chat template, into chat messages.

    Tool results are dropped, since a call quoted in one could be mistaken for the agent's.
    """
    messages: list[Message] = []
    parts = _ASSISTANT.split(_RESULT.sub("\0", text))
    if len(parts) > 1 and _PROMPT.match(text):  # whose instructions may show a call
        messages.append({"role": "user", "content": parts.pop(0)})
    for part in parts:
        # Without a template's header, the agent goes on right after a result.
        for said in re.split(r"(?:\0\s*)+", part):
            if said.strip() not in ("", "<|im_end|>"):
                messages.append({"role": "assistant", "content": said})
        if part.rstrip().endswith("\0"):
            messages.append({"role": "user"})
    return messages
