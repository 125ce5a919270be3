"""The compact rendering's words as tokens: one each for the miniature, or a chat model's own."""

from collections.abc import Sequence
from typing import Protocol

from turncredit.policies.interface import Context
from turncredit.policies.miniature.vocabulary import AGENT, CUSTOMER, END, TOKEN_IDS, WORDS


class Spelling(Protocol):
    @property
    def stop_ids(self) -> Sequence[int]: ...

    def opening(self, words: Sequence[str]) -> Context: ...

    def following(self, words: Sequence[str], cut_off: bool) -> Context: ...

    def turn_ids(self, words: Sequence[str]) -> tuple[int, ...]:
        """An agent turn that says these words, and stops."""

    def words_in(self, token_ids: Sequence[int]) -> list[str]:
        """Ending in END, unless the turn was cut off."""


class OneTokenAWord:
    stop_ids = (TOKEN_IDS[END],)

    def opening(self, words: Sequence[str]) -> Context:
        return self.following([CUSTOMER, *words], cut_off=False)

    def following(self, words: Sequence[str], cut_off: bool) -> Context:
        words = [*words, AGENT]
        return Context(tuple(TOKEN_IDS[word] for word in words), " ".join(words))

    def turn_ids(self, words: Sequence[str]) -> tuple[int, ...]:
        return tuple(TOKEN_IDS[word] for word in (*words, END))

    def words_in(self, token_ids: Sequence[int]) -> list[str]:
        return [WORDS[token_id] for token_id in token_ids]
