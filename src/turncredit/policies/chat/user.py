"""A user played by a language model, who sees the agent's words and never its calls."""

from dataclasses import dataclass, field

from turncredit.benchmarks.interface import UserBriefing, UserMessage
from turncredit.benchmarks.transcript import Transcript
from turncredit.episodes.record import Stop
from turncredit.policies.chat.template import ChatMessage, ChatTemplate
from turncredit.policies.interface import USER, Message, Prompt, Talk
from turncredit.seeding import seed_from

_MAX_STEPS_A_REPLY = 20  # messages with calls, before the user must speak


@dataclass
class SimulatedUser:
    briefing: UserBriefing
    template: ChatTemplate
    max_turn_tokens: int
    max_tokens: int
    seed: int  # of this episode, and the same for every arm
    _token_ids: tuple[int, ...] = ()
    _said: list[Message] = field(default_factory=list)

    def answer(self, speech: str, transcript: Transcript) -> Talk[UserMessage | Stop]:
        """To this model the agent is the user, so the roles are swapped."""
        heard: list[ChatMessage] = [{"role": "user", "content": speech}]
        for _ in range(_MAX_STEPS_A_REPLY):
            if self._said:
                self._token_ids += self.template.following(self._said[-1], heard).token_ids
            else:
                self._token_ids = self.template.opening(self.briefing, heard).token_ids
            room = min(self.max_tokens - len(self._token_ids), self.max_turn_tokens)
            if room < 1:
                return Stop.TOKEN_LIMIT
            sample = yield Prompt(
                self._token_ids, room, seed_from(self.seed, len(self._said)), USER
            )
            self._token_ids += sample.token_ids
            tools = self.briefing.tools
            read = self.template.parse(sample.token_ids, tools) if tools else None
            self._said.append(message := read or self.template.read(sample.token_ids))
            if message.hands_over:
                leaves = any(farewell in message.speech for farewell in self.briefing.farewells)
                return Stop.FINISHED if leaves else UserMessage(message.speech)
            heard = self.template.outcome(message, transcript.act_as_user(message.actions))
        return Stop.TURN_LIMIT
