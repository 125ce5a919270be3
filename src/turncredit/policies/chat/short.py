"""Write a benchmark's episodes as short text, which a small model is fine-tuned to read.

    User: Move notes.txt into temp.
    Agent:mv(source='notes.txt', destination='temp')<eos>
    Tool: result: 'notes.txt' moved to 'temp/notes.txt'
    Agent:Done.<eos>

The user's words and the calls are whole. There is no system prompt and no description of a tool.
A result loses JSON's braces and double quotes, and then all but its first tokens.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer

from turncredit.benchmarks.interface import ChatEnvironment, Step
from turncredit.benchmarks.python_calls import parse_python_calls
from turncredit.benchmarks.transcript import Transcript
from turncredit.episodes.record import Call, Stop
from turncredit.policies.interface import Context, Message, SamplingCoroutine

_WITHOUT_JSON_MARKS = str.maketrans("", "", '{}"')


class ShortRendering:
    """Tokenises and parses the terse `User:`, `Agent:`, `Tool:` text of a small fine-tuned model.

    `folder` holds its tokenizer. A tool's result is cut to `result_tokens` tokens.
    """

    def __init__(self, folder: Path, result_tokens: int) -> None:
        self._tokenizer: Any = AutoTokenizer.from_pretrained(folder)
        self._result_tokens = result_tokens
        self.stop_ids: list[int] = [self._tokenizer.eos_token_id]

    def request(self, text: str) -> Context:
        """Tokenise a user's message, followed by the `Agent:` that starts the agent's turn."""
        return self._context(self._encode(f"\nUser: {text}"))

    def result(self, text: str) -> Context:
        """Tokenise a tool's result as `Tool: …`, cut short, then the `Agent:` that cues a turn."""
        shown = self._encode(f" {text.translate(_WITHOUT_JSON_MARKS)}")[: self._result_tokens]
        return self._context([*self._encode("\nTool:"), *shown])

    def turn_ids(self, step: Step) -> tuple[int, ...]:
        """Tokenise one step of a reference solution, a call or speech, as a turn of the agent's."""
        text = step.speech
        if step.actions:
            (action,) = step.actions
            arguments = ", ".join(f"{name}={value!r}" for name, value in action.arguments.items())
            text = f"{action.name}({arguments})"
        return (*self._encode(text), *self.stop_ids)

    def parse(self, token_ids: Sequence[int], parameters: Mapping[str, Sequence[str]]) -> Message:
        """Decode the agent's sampled turn into tool calls, such as `mv('a', 'b')`, or else speech.

        Any text with a "(" is parsed as calls. `parameters` gives each tool's parameter names in
        order, for positional arguments.
        """
        cut_off = token_ids[-1] not in self.stop_ids
        text = self._tokenizer.decode(list(token_ids if cut_off else token_ids[:-1]))
        if "(" not in text:
            return Message(text, speech=text.strip(), cut_off=cut_off)
        try:
            return Message(text, tuple(parse_python_calls(text, parameters)), cut_off=cut_off)
        except ValueError as error:
            return Message(text, parse_error=str(error), cut_off=cut_off)

    def _context(self, token_ids: Sequence[int]) -> Context:
        token_ids = [*token_ids, *self._encode("\nAgent:")]
        return Context(tuple(token_ids), self._tokenizer.decode(token_ids))

    def _encode(self, text: str) -> list[int]:
        # A control token that a tool or the user spells out stays text.
        plain = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return list(self._tokenizer.encode(text, **plain))


class ShortDialogue:
    """Translates one episode between a small fine-tuned model's tokens and its tools and user.

    The text is terse, with no system prompt, and the user's messages are scripted.
    """

    def __init__(self, environment: ChatEnvironment, rendering: ShortRendering) -> None:
        self._environment, self._rendering = environment, rendering
        self._parameters = {
            tool["name"]: list(tool["parameters"].get("properties", ()))
            for tool in environment.briefing.tools
        }

    def parse(self, token_ids: Sequence[int]) -> Message:
        """Decode a sampled turn into a tool call, or into speech if it has none."""
        return self._rendering.parse(token_ids, self._parameters)

    def next_context(
        self, message: Message | None, calls: Sequence[Call], transcript: Transcript
    ) -> SamplingCoroutine[Context | Stop]:
        """Return the tokens that the agent reads next, or `Stop.FINISHED` if the user has no more.

        They hold the results of its `calls`, or the user's next scripted message.
        """
        yield from ()  # this user needs no model
        if message and not message.hands_over:
            results = [call.result for call in calls] or ["error: malformed call"]
            return self._rendering.result("\n".join(results))
        asked = self._environment.fixed_message()
        return self._rendering.request(asked.text) if asked else Stop.FINISHED
