"""One episode of BFCL: fixed user turns, each judged by the official state and response checks."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from types import ModuleType

from turncredit.benchmarks.bfcl.backends import Backends
from turncredit.benchmarks.interface import Action, Briefing, Grade, UserMessage
from turncredit.episodes.record import Call


@dataclass(frozen=True)
class UserTurn:
    message: UserMessage
    gold: Sequence[Action]  # empty if the request cannot be met yet; such a turn is not graded


class BfclEnvironment:
    """S is the share of graded user turns that have passed.

    A passed turn's share is split evenly over the agent turns in it that changed state, or goes to
    its last call if none did.
    """

    user_briefing = None

    def __init__(
        self,
        briefing: Briefing,
        user_turns: Sequence[UserTurn],
        graded_turns: int,
        backends: Backends,
        gold_backends: Backends,
        checker: ModuleType,
        max_steps: int,
    ) -> None:
        self.briefing = briefing
        self._user_turns, self._backends, self._gold = user_turns, backends, gold_backends
        self._checker, self._max_steps = checker, max_steps
        self._graded = graded_turns
        self._answered = self._passed = 0
        self._results: list[str] = []
        self._gains: list[float] = []  # one for each agent turn so far, in passed user turns
        self._calls: dict[int, list[Call]] = {}  # by agent turn, within this user turn
        self._steps = 0

    def fixed_message(self) -> UserMessage | None:
        remaining = self._user_turns[self._answered :]
        return remaining[0].message if remaining else None

    def execute(self, action: Action) -> Call:
        call = self._backends.execute(action)
        self._results.append(call.result)
        self._calls.setdefault(len(self._gains), []).append(call)
        return call

    def hear(self, speech: str, hands_over: bool) -> None:
        self._steps += 1
        if hands_over:
            self._close_user_turn()

    def end_turn(self) -> str:
        self._gains.append(0.0)
        return self._backends.state_hash

    @property
    def exhausted(self) -> bool:
        return self._steps > self._max_steps

    def grade(self, finished: bool) -> Grade:
        support = self._passed / self._graded
        all_passed = self._passed == self._graded
        success = finished and all_passed and self.fixed_message() is None
        progress = tuple(round(gain / self._graded, 12) for gain in accumulate(self._gains))
        return Grade(all_passed, success, support, support, progress)

    def _close_user_turn(self) -> None:
        gold = self._user_turns[self._answered].gold
        expected = [self._gold.execute(action).result for action in gold]
        if gold and self._calls and self._agrees_with_gold(expected):
            self._passed += 1
            writing = [turn for turn, calls in self._calls.items() if any(c.write for c in calls)]
            credited = writing or [max(self._calls)]
            for turn in credited:
                self._gains[turn] += 1 / len(credited)
        self._answered += 1
        self._calls, self._steps = {}, 0

    def _agrees_with_gold(self, expected: list[str]) -> bool:
        states = self._checker.state_checker(self._backends.instances, self._gold.instances)
        responses = self._checker.response_checker(self._results, expected, self._answered)
        return bool(states["valid"] and responses["valid"])
