"""A scripted agent that makes mistakes on purpose, for a tiny model to learn to imitate.

The agent never retries: when a call fails, or does not show what it needs, it moves on. So each
step of the chain can lose the episode.
"""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from random import Random

from turncredit.benchmarks.compact import DONE, END, Rendering, Script, Words
from turncredit.benchmarks.interface import Action
from turncredit.episodes.mistakes import Mechanism
from turncredit.episodes.record import Call
from turncredit.policies.miniature import CompactDialogue, WordTokenizer
from turncredit.training.planting import Chances, Place

_MAX_CALLS = 16  # for one request. Misread ids could otherwise send a search in circles
Execute = Callable[[Action], Call]


@dataclass(frozen=True)
class Demonstration:
    """A scripted episode's tokens, and for each token whether the agent wrote it."""

    token_ids: tuple[int, ...]
    by_agent: tuple[bool, ...]


@dataclass(frozen=True)
class Demonstrator:
    """A rule-based agent that errs on purpose, to make imperfect episodes for a model to imitate.

    `serve` gives the correct tool calls for a customer's message, and `chances` the probability of
    each kind of mistake at each call.
    """

    serve: Callable[[Words], Script]
    chances: Chances
    spelling: WordTokenizer
    rng: Random

    def demonstrate(self, rendering: Rendering, execute: Execute) -> Demonstration:
        """Let the scripted agent play one episode, and return its tokens as supervised data.

        `rendering` puts the task's requests and tool results into the small vocabulary of the tiny
        model that is to be trained, and `execute` runs the tool calls.
        """
        spelling, dialogue = self.spelling, CompactDialogue(rendering, self.spelling)
        parts: list[tuple[tuple[int, ...], bool]] = []
        for user_turn, request in enumerate(dialogue.requests):
            parts.append((dialogue.hearing(request).token_ids, False))
            for call, reply in self._calls(self.serve(request), user_turn, rendering, execute):
                shown = spelling.following(reply)
                parts += [(spelling.turn_ids(call), True), (shown.token_ids, False)]
            parts.append((spelling.turn_ids([DONE]), True))
        return Demonstration(
            token_ids=tuple(token for token_ids, _ in parts for token in token_ids),
            by_agent=tuple(by_agent for token_ids, by_agent in parts for _ in token_ids),
        )

    def _calls(
        self, script: Script, user_turn: int, rendering: Rendering, execute: Execute
    ) -> Iterator[tuple[Words, Words]]:
        """Follow `script` for one customer message, with random mistakes such as a skipped look-up.

        Yields the words of each call, with the words of the result that the agent is shown.
        """
        call = next(script)
        for step in range(_MAX_CALLS):
            mistake = self._draw(Place(call[0], user_turn, step))
            if mistake == Mechanism.STOPPED:
                return
            if mistake in (Mechanism.WRONG_READ, Mechanism.WRONG_WRITE):
                call = self._with_wrong_argument(call, rendering)
            # A skipped look-up runs on a copy, so the script goes on with ids that were not shown.
            is_skipped = mistake == Mechanism.SKIPPED
            reply = self._reply(call, deepcopy(rendering) if is_skipped else rendering, execute)
            try:
                following = script.send((call, reply))
            except StopIteration:
                following = []
            if not is_skipped:
                yield call, reply
            elif not following or following[0] == call[0]:  # no other tool waits on this look-up
                yield call, self._reply(call, rendering, execute)
            if not following:
                return
            call = following

    def _draw(self, place: Place) -> Mechanism | None:
        remaining = self.rng.random()
        for mechanism, chance in self.chances.get(place, {}).items():
            remaining -= chance
            if remaining < 0:
                return mechanism
        return None

    def _reply(self, call: Words, rendering: Rendering, execute: Execute) -> Words:
        dialogue = CompactDialogue(rendering, self.spelling)
        message = dialogue.parse_words([*call, END])
        return dialogue.reply_words(message, list(map(execute, message.actions)))

    def _with_wrong_argument(self, call: Words, rendering: Rendering) -> Words:
        """Return a call's words with one random argument replaced by a wrong one of the same type.

        That is a value that the agent was shown, if there is another, or else a made-up one.
        """
        position = self.rng.randrange(1, len(call))
        kind, meant = rendering.vocabulary.signatures[call[0]][position - 1], call[position]
        others = [word for word in rendering.handles.shown(kind) if word != meant]
        if others:
            wrong = self.rng.choice(others)
        else:
            wrong = next(word for word in rendering.vocabulary.handles[kind] if word != meant)
        return [*call[:position], wrong, *call[position + 1 :]]
