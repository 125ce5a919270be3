"""A chat model's side of an episode on a benchmark's own task."""

from collections.abc import Sequence

from turncredit.benchmarks.interface import ChatEnvironment, UserMessage
from turncredit.benchmarks.transcript import Transcript
from turncredit.episodes.record import Call, Stop
from turncredit.policies.chat.formats import describe_tools
from turncredit.policies.chat.template import ChatMessage, ChatTemplate
from turncredit.policies.chat.user import SimulatedUser
from turncredit.policies.interface import Context, Message, Talk


class ChatDialogue:
    """Without a simulated user, the environment's fixed messages are the user's."""

    def __init__(
        self, environment: ChatEnvironment, template: ChatTemplate, user: SimulatedUser | None
    ) -> None:
        self._environment, self._template, self._user = environment, template, user
        self._tools = list(environment.briefing.tools)

    def parse(self, token_ids: Sequence[int]) -> Message:
        return self._template.parse(token_ids, self._tools)

    def next_context(
        self, message: Message | None, calls: Sequence[Call], transcript: Transcript
    ) -> Talk[Context | Stop]:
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
        if message:
            return self._template.following(message, self._from_user(answer))
        return self._template.opening(self._environment.briefing, self._from_user(answer))

    def _from_user(self, answer: UserMessage) -> list[ChatMessage]:
        # Tools that come late are described here, since the system prompt is already tokens.
        self._tools += answer.new_tools
        return [
            {
                "role": "user",
                "content": f"{describe_tools(answer.new_tools)}\n{answer.text}".lstrip(),
            }
        ]
