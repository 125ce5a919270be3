"""The tokenizer and the dialogue of a miniature: a tiny model that we train on generated tasks.

A miniature has one token for each word. Its turn is one tool call or `done`, and it is shown a
tool's result as a few words.
"""

from collections.abc import Sequence

from turncredit.benchmarks.compact import (
    AGENT,
    CUSTOMER,
    DONE,
    END,
    ERROR,
    Rendering,
    Vocabulary,
)
from turncredit.benchmarks.interface import Action
from turncredit.benchmarks.transcript import Transcript
from turncredit.episodes.record import Call, Stop
from turncredit.policies.interface import Context, Message, SamplingCoroutine


class WordTokenizer:
    """A tiny model's tokenizer, which has one token for each word of a small fixed vocabulary."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._words, self._ids = vocabulary.words, vocabulary.token_ids
        self.stop_ids = (self._ids[END],)

    def following(self, words: Sequence[str]) -> Context:
        """Tokenise words for the agent to read, followed by the marker that starts its turn."""
        words = [*words, AGENT]
        return Context(tuple(self._ids[word] for word in words), " ".join(words))

    def turn_ids(self, words: Sequence[str]) -> tuple[int, ...]:
        """Tokenise words as a turn of the agent's, followed by the stop token."""
        return tuple(self._ids[word] for word in (*words, END))

    def words_in(self, token_ids: Sequence[int]) -> list[str]:
        """Return the word that each token id stands for."""
        return [self._words[token_id] for token_id in token_ids]


class CompactDialogue:
    """Translates one episode between a tiny model's tokens and its tools and scripted customer."""

    def __init__(self, rendering: Rendering, tokenizer: WordTokenizer) -> None:
        self._tokenizer, self._rendering, self.requests = tokenizer, rendering, rendering.requests()

    def parse(self, token_ids: Sequence[int]) -> Message:
        """Decode a tiny model's sampled turn into a tool call, a parse error, or the word `done`.

        The model says `done` when it has finished with the customer's request.
        """
        return self.parse_words(self._tokenizer.words_in(token_ids))

    def next_context(
        self, message: Message | None, calls: Sequence[Call], transcript: Transcript
    ) -> SamplingCoroutine[Context | Stop]:
        """Return the tokens that the tiny model reads next, or `Stop.FINISHED` at the end.

        They hold its last call's result or, at the start and after it says `done`, the customer's
        next message.
        """
        yield from ()  # this customer needs no model
        if message is None or message.hands_over:
            asked = next(self.requests, None)
            return self.hearing(asked) if asked else Stop.FINISHED
        return self._tokenizer.following(self.reply_words(message, calls))

    def hearing(self, asked: Sequence[str]) -> Context:
        """Tokenise a customer's request for the agent to read."""
        return self._tokenizer.following([CUSTOMER, *asked])

    def parse_words(self, words: Sequence[str]) -> Message:
        """Parse the words of an agent's turn as a tool call, as `done`, or as a parse error."""
        text = " ".join(words)
        if list(words) == [DONE, END]:
            return Message(text)
        if not words or words[-1] != END:
            return Message(text, parse_error=f"the message does not end with {END}", cut_off=True)
        tool, given = words[0], words[1:-1]
        kinds = self._rendering.vocabulary.signatures.get(tool)
        if kinds is None:
            return Message(text, parse_error=f"{tool} is not a tool")
        if len(given) != len(kinds):
            return Message(text, parse_error=f"{tool} takes {', '.join(kinds)}")
        values = list(map(self._rendering.handles.resolve, kinds, given))
        return Message(text, actions=(Action(tool, self._rendering.arguments(tool, values)),))

    def reply_words(self, message: Message, calls: Sequence[Call]) -> list[str]:
        """Return the words that the agent is shown after a tool call: its result, or an error."""
        if message.parse_error or any(call.error for call in calls):
            return [ERROR]
        return [word for call in calls for word in self._rendering.result_words(call)]
