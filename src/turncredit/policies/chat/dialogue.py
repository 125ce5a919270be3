"""Converse with a chat model on a benchmark's task, with another model playing the user."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from turncredit.benchmarks.interface import ChatEnvironment, UserBriefing, UserMessage
from turncredit.benchmarks.transcript import Transcript
from turncredit.episodes.record import Call, Stop
from turncredit.policies.chat.template import ChatMessage, ChatTemplate
from turncredit.policies.interface import USER, Context, Message, Prompt, SamplingCoroutine
from turncredit.seeding import seed_from

_MAX_STEPS_A_REPLY = 20  # messages with calls, before the user must speak


@dataclass
class SimulatedUser:
    """A language model that plays the user for one episode, following the task's user prompt."""

    briefing: UserBriefing
    template: ChatTemplate
    max_turn_tokens: int
    max_tokens: int
    seed: int  # of this episode, and the same for every arm
    _token_ids: tuple[int, ...] = ()
    _said: list[Message] = field(default_factory=list)

    def answer(self, speech: str, transcript: Transcript) -> SamplingCoroutine[UserMessage | Stop]:
        """Sample the user's reply to what the agent said, or return why the episode ends.

        The user may first call tools of their own. To this model the agent is the user, so the
        chat roles are swapped.
        """
        heard: list[ChatMessage] = [{"role": "user", "content": speech}]
        for _ in range(_MAX_STEPS_A_REPLY):
            if self._said:
                self._token_ids += self.template.following(self._said[-1], heard).token_ids
            else:
                self._token_ids = self.template.opening(self.briefing, heard).token_ids
            room = min(self.max_tokens - len(self._token_ids), self.max_turn_tokens)
            if room < 1:
                return Stop.TOKEN_LIMIT
            noise_seed = seed_from(self.seed, len(self._said))
            sample = yield Prompt(self._token_ids, room, noise_seed, USER)
            self._token_ids += sample.token_ids
            if self.briefing.tools:
                message = self.template.parse(sample.token_ids, self.briefing.tools)
            else:
                message = self.template.read(sample.token_ids)
            self._said.append(message)
            if message.hands_over:
                leaves = any(farewell in message.speech for farewell in self.briefing.farewells)
                return Stop.FINISHED if leaves else UserMessage(message.speech)
            heard = self.template.outcome(message, transcript.act_as_user(message.actions))
        return Stop.TURN_LIMIT


class ChatDialogue:
    """Translates one episode between a chat model's tokens and its tool calls, results and user.

    It uses the model's own chat template. Without a simulated `user`, the environment supplies the
    user's messages.
    """

    def __init__(
        self, environment: ChatEnvironment, template: ChatTemplate, user: SimulatedUser | None
    ) -> None:
        self._environment, self._template, self._user = environment, template, user
        self._tools = list(environment.briefing.tools)

    def parse(self, token_ids: Sequence[int]) -> Message:
        """Decode a sampled turn into speech and tool calls, in the model's format of calls."""
        return self._template.parse(token_ids, self._tools)

    def next_context(
        self, message: Message | None, calls: Sequence[Call], transcript: Transcript
    ) -> SamplingCoroutine[Context | Stop]:
        """Return the tokens that the agent reads next, or the reason that the episode ends.

        They hold the results of its `calls`, or the user's reply to its last `message`, which is
        None at the start. The coroutine yields prompts only to sample a simulated user.
        """
        if message and not message.hands_over:
            return self._template.following(message, self._template.outcome(message, calls))
        answer: UserMessage | Stop
        if self._user:
            speech = message.speech if message else self._user.briefing.greeting
            answer = yield from self._user.answer(speech, transcript)
        else:
            answer = self._environment.fixed_message() or Stop.FINISHED
        if isinstance(answer, Stop):
            return answer
        self._tools += answer.new_tools
        heard = [self._template.from_user(answer)]
        if message:
            return self._template.following(message, heard)
        if self._user and self._user.briefing.greeting:  # the benchmark says it for the agent
            heard.insert(0, {"role": "assistant", "content": self._user.briefing.greeting})
        return self._template.opening(self._environment.briefing, heard)
