"""The compact rendering as tokens: a turn is one call or `done`, and a result is a few words."""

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
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._words, self._ids = vocabulary.words, vocabulary.token_ids
        self.stop_ids = (self._ids[END],)

    def following(self, words: Sequence[str]) -> Context:
        """These words, and the cue for the agent's turn."""
        words = [*words, AGENT]
        return Context(tuple(self._ids[word] for word in words), " ".join(words))

    def turn_ids(self, words: Sequence[str]) -> tuple[int, ...]:
        """An agent's turn of these words."""
        return tuple(self._ids[word] for word in (*words, END))

    def words_in(self, token_ids: Sequence[int]) -> list[str]:
        """A word for each token."""
        return [self._words[token_id] for token_id in token_ids]


class CompactDialogue:
    def __init__(self, rendering: Rendering, tokenizer: WordTokenizer) -> None:
        self.vocabulary, self.handles = rendering.vocabulary, rendering.handles
        self.tokenizer, self._rendering, self.requests = tokenizer, rendering, rendering.requests()

    def parse(self, token_ids: Sequence[int]) -> Message:
        """The call in a sampled turn, if it has one."""
        return self.parse_words(self.tokenizer.words_in(token_ids))

    def next_context(
        self, message: Message | None, calls: Sequence[Call], transcript: Transcript
    ) -> SamplingCoroutine[Context | Stop]:
        """The call's result, or the next request, or the end."""
        yield from ()  # this customer needs no model
        if message is None or message.hands_over:
            asked = next(self.requests, None)
            return self.hearing(asked) if asked else Stop.FINISHED
        return self.tokenizer.following(self.reply_words(message, calls))

    def hearing(self, asked: Sequence[str]) -> Context:
        """The context that gives the agent a request."""
        return self.tokenizer.following([CUSTOMER, *asked])

    def parse_words(self, words: Sequence[str]) -> Message:
        """A turn's words as a call, as the end of a request, or as an error."""
        text = " ".join(words)
        if list(words) == [DONE, END]:
            return Message(text)
        if not words or words[-1] != END:
            return Message(text, parse_error=f"the message does not end with {END}", cut_off=True)
        tool, given = words[0], words[1:-1]
        if (kinds := self.vocabulary.signatures.get(tool)) is None:
            return Message(text, parse_error=f"{tool} is not a tool")
        if len(given) != len(kinds):
            return Message(text, parse_error=f"{tool} takes {', '.join(kinds)}")
        values = list(map(self.handles.resolve, kinds, given))
        return Message(text, actions=(Action(tool, self._rendering.arguments(tool, values)),))

    def reply_words(self, message: Message, calls: Sequence[Call]) -> list[str]:
        """What the agent is shown after a turn with a call."""
        if message.parse_error or any(call.error for call in calls):
            return [ERROR]
        return [word for call in calls for word in self._rendering.result_words(call)]
