"""A model's chat template, applied so that a conversation's tokens only ever grow.

Templates rewrite history: Qwen3's drops earlier think blocks, and all of them reformat calls. So
only new messages are rendered, and sampled tokens are never turned into text and back.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from transformers import AutoTokenizer

from turncredit.benchmarks.interface import Action, Briefing, Tool, UserMessage
from turncredit.episodes.record import Call
from turncredit.errors import InputError
from turncredit.policies.chat.formats import FORMATS, format_for
from turncredit.policies.interface import Context, Message

ChatMessage = Mapping[str, str]  # `role` and `content`

# Private-use characters, which no template gives a meaning.
_SAID, _BREAK = "\ue000", "\ue001"
_THINKING = re.compile(r"<think>.*?</think>", re.DOTALL)
# Some templates would otherwise write today's date.
_OPTIONS = {"enable_thinking": False, "date_string": "26 Jul 2024"}
# BFCL ignores ToolACE-2's template. It writes bare Llama 3 turns, with no date and no quoting.
_BFCL_LAYOUT = (
    "<|begin_of_text|>{% for message in messages %}"
    "<|start_header_id|>{{ 'ipython' if message.role == 'tool' else message.role }}"
    "<|end_header_id|>\n\n{{ message.content | trim }}<|eot_id|>{% endfor %}"
    "<|start_header_id|>assistant<|end_header_id|>{{ '\\n\\n' }}"
)
_PROBE_TOOL = {
    "name": "probe",
    "description": "ToolDescription",
    "parameters": {
        "type": "object",
        "properties": {"text": {"type": "string", "description": ""}},
        "required": ["text"],
    },
}


class ChatTemplate:
    """Tokenises chat messages by a model's chat template, and parses tool calls from its output.

    `folder` holds the tokenizer, and `name` is the model's name in error messages. `format` names
    the syntax of its tool calls, or is "auto" to detect it. A template that would hide any part of
    a conversation from the model is refused.
    """

    def __init__(self, folder: Path, name: str, format: str) -> None:
        self._tokenizer: Any = AutoTokenizer.from_pretrained(folder)
        if not self._tokenizer.chat_template:
            raise InputError(f"{name}: has no chat template, so it is not a chat model")
        template = self._tokenizer.get_chat_template(tools=[])
        found = format_for(template) if format == "auto" else format
        if found is None:
            raise InputError(
                f"{name}: its chat template writes tool calls in a format that turncredit "
                f"does not know. If one of {', '.join(FORMATS)} suits it, "
                "set its `format` under `models`."
            )
        self._name, self._format = name, FORMATS[found]
        added = {token.content: i for i, token in self._tokenizer.added_tokens_decoder.items()}
        self._control = re.compile("|".join(re.escape(t) for t in added if t[1:].strip()) or "(?!)")
        if self._format.as_bfcl_prompts and "<|start_header_id|>" in template:
            self._tokenizer.chat_template = _BFCL_LAYOUT
        after = self._after_a_turn([{"role": "user", "content": "."}])
        if not after:
            raise self._loss_error("the agent's calls", found)
        self._end_of_turn = self._encode(after)[0]
        if self._end_of_turn not in added.values():
            raise InputError(f"{name}: its chat template ends a turn with no special token")
        others = (self._tokenizer.eos_token_id, added.get("<|eom_id|>"), added.get("<|endoftext|>"))
        self.stop_ids = sorted({self._end_of_turn, *(i for i in others if i is not None)})
        if lost := list(self._lost_in_a_probe()):
            raise self._loss_error(" and ".join(lost), found)

    def opening(self, briefing: Briefing, messages: Sequence[ChatMessage]) -> Context:
        """Tokenise the start of a conversation: the system prompt, tools and first messages."""
        system = self._format.system_text(briefing)
        head = [{"role": "system", "content": system}] if system else []
        native = briefing.tools if self._format.prompt is None else ()
        return self._context(self._render([*head, *self._escaped(messages)], native))

    def following(self, last: Message, messages: Sequence[ChatMessage]) -> Context:
        """Tokenise the messages that follow the model's `last` turn, to be appended to it."""
        text = self._after_a_turn(self._escaped(messages))
        if not last.cut_off:
            text = text.removeprefix(self._tokenizer.decode([self._end_of_turn]))
        return self._context(text)

    def from_user(self, message: UserMessage) -> ChatMessage:
        """Return a user's message as a {role, content} dict for a chat template.

        If the benchmark gives the agent new tools at this point, their descriptions come first.
        """
        return {"role": "user", "content": self._format.user_text(message)}

    def outcome(self, message: Message, calls: Sequence[Call]) -> list[ChatMessage]:
        """Return the chat messages that show a model its calls' results, or its parse error."""
        texts = [call.result for call in calls] or [f"Error: malformed call: {message.parse_error}"]
        if self._format.result_role == "user":
            return [{"role": "user", "content": "\n".join(f"Tool result: {t}" for t in texts)}]
        return [{"role": self._format.result_role, "content": text} for text in texts]

    def read(self, token_ids: Sequence[int]) -> Message:
        """Decode a sampled turn as plain speech, without looking for tool calls in it."""
        cut_off = token_ids[-1] not in self.stop_ids
        text = self._tokenizer.decode(list(token_ids if cut_off else token_ids[:-1]))
        return Message(text, speech=_THINKING.sub("", text).strip(), cut_off=cut_off)

    def parse(self, token_ids: Sequence[int], tools: Sequence[Tool]) -> Message:
        """Decode a sampled turn into speech and tool calls. A malformed call is a parse error."""
        plain = self.read(token_ids)
        try:
            speech, actions = self._format.parse(plain.speech, tools)
        except ValueError as error:
            return Message(plain.text, parse_error=str(error), cut_off=plain.cut_off)
        return Message(plain.text, tuple(actions), None, speech.strip(), plain.cut_off)

    def reply_ids(self, text: str) -> tuple[int, ...]:
        """Tokenise `text` as a turn of the model's own, followed by its stop token."""
        return (*self._encode(text), self._end_of_turn)

    def _lost_in_a_probe(self) -> Iterator[str]:
        """Render a trial conversation, and name each kind of message that the template drops."""
        call = self.parse(self.reply_ids(self._format.example), [_PROBE_TOOL])
        results = [Call("probe", "{}", f"Result{number}", False, False) for number in (1, 2)]
        first, second = ([self.from_user(UserMessage(f"Request{number}"))] for number in (1, 2))
        contexts = (
            self.opening(Briefing("SystemPrompt", [_PROBE_TOOL]), first),
            self.following(call, self.outcome(call, results)),
            self.following(call, second),
        )
        seen = "".join(self._tokenizer.decode(list(context.token_ids)) for context in contexts)
        parts = {
            "the system prompt": ["SystemPrompt"],
            "the tools' descriptions": ["ToolDescription"],
            "the user's messages": ["Request1", "Request2"],
            "the tools' results": ["Result1", "Result2"],
        }
        yield from (part for part, marks in parts.items() if not all(m in seen for m in marks))
        if call.actions != (Action("probe", {"text": "probed"}),):
            yield "the agent's calls"

    def _loss_error(self, parts: str, format: str) -> InputError:
        return InputError(
            f"{self._name}: in the format {format}, its chat template loses {parts}. Set another "
            f"`format` under `models` ({', '.join(FORMATS)}), or mend the template."
        )

    def _after_a_turn(self, messages: Sequence[ChatMessage]) -> str:
        before = [{"role": "user", "content": "."}, {"role": "assistant", "content": _SAID}]
        return self._render([*before, *messages]).partition(_SAID)[2]

    def _render(self, messages: Sequence[ChatMessage], tools: Sequence[Tool] = ()) -> str:
        wrapped = [{"type": "function", "function": tool} for tool in tools] or None
        options = {"tools": wrapped, "tokenize": False, "add_generation_prompt": True, **_OPTIONS}
        try:
            text: str = self._tokenizer.apply_chat_template(list(messages), **options)
        except TemplateError as error:
            roles = ", ".join(message["role"] for message in messages)
            raise InputError(
                f"{self._name}: its chat template refuses messages from {roles} ({error})"
            ) from error
        return text

    def _escaped(self, messages: Sequence[ChatMessage]) -> list[ChatMessage]:
        """Split any special token that a user or a tool spells out, so that it stays plain text."""
        return [
            {**m, "content": self._control.sub(lambda t: t[0][0] + _BREAK + t[0][1:], m["content"])}
            for m in messages
        ]

    def _context(self, text: str) -> Context:
        token_ids = tuple(i for piece in text.split(_BREAK) for i in self._encode(piece))
        return Context(token_ids, text.replace(_BREAK, ""))

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))
