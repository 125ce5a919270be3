"""One episode of BFCL: fixed user turns, each judged by the official state and response checks."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from turncredit.benchmarks.bfcl.backends import EVALUATION, Backends
from turncredit.benchmarks.importing import import_from
from turncredit.benchmarks.interface import Action, Grade
from turncredit.episodes.record import Call

GoldTurn = tuple[Mapping[str, Any], list[str]]  # the backends after a user turn, and its results


class GoldRun:
    """Runs a task's reference solution on its own copy of BFCL's APIs, for grading episodes."""

    def __init__(
        self, folder: Path, task: Mapping[str, Any], gold: Sequence[Sequence[Action]]
    ) -> None:
        self._backends, self._gold = Backends(folder, task), gold
        self._results: list[list[str]] = []

    def after(self, user_turn: int) -> GoldTurn:
        """Run the reference solution through this user turn, counted from 0.

        Never ask for an earlier one.

        Returns the API objects in their state after it, and the results of that turn's calls.
        """
        for actions in self._gold[len(self._results) : user_turn + 1]:
            self._results.append([self._backends.run(action)[0] for action in actions])
        return self._backends.instances, self._results[user_turn]


class BfclEnvironment:
    """One episode of BFCL, whose partial-credit reward is the share of graded user turns that pass.

    A passed turn's share is split evenly over the agent turns in it that changed state, or goes to
    its last call if none did.
    """

    def __init__(
        self,
        folder: Path,
        task: Mapping[str, Any],
        gold: Sequence[Sequence[Action]],
        graded_turns: int,
        gold_after: Callable[[int], GoldTurn] | None = None,
    ) -> None:
        """Start an episode of `task`, with the BFCL release that is unpacked in `folder`.

        `gold` has the reference solution's calls for each user turn, and `graded_turns` counts the
        user turns that have any. A task's episodes can share a `gold_after`, which gives the
        reference state after a user turn, in place of a `GoldRun` each.
        """
        self._backends = Backends(folder, task)
        self._gold_after = gold_after or GoldRun(folder, task, gold).after
        self._checker = import_from(folder, f"{EVALUATION}.multi_turn_checker")
        prompts = import_from(folder, "bfcl_eval.constants.default_prompts")
        self._max_steps: int = prompts.MAXIMUM_STEP_LIMIT
        self._gold, self._graded = gold, graded_turns
        self.answered = self._passed = 0
        self._results: list[str] = []
        self._gains: list[float] = []  # one for each agent turn so far, in passed user turns
        self._calls: dict[int, list[Call]] = {}  # by agent turn, within this user turn
        self._steps = 0

    def execute(self, action: Action) -> Call:
        """Run a tool call on the task's backends, and keep its result for the official check."""
        call = self._backends.execute(action)
        self._results.append(call.result)
        self._calls.setdefault(len(self._gains), []).append(call)
        return call

    def hear(self, speech: str, hands_over: bool) -> None:
        """Count an agent message. One without calls ends the user turn, which is then checked."""
        self._steps += 1
        if hands_over:
            self._close_user_turn()

    def end_turn(self) -> str:
        """Close an agent turn, and return the hash of the backends' state."""
        self._gains.append(0.0)
        return self._backends.state_hash

    @property
    def exhausted(self) -> bool:
        """Whether the agent has passed BFCL's limit on messages within one user turn."""
        return self._steps > self._max_steps

    def grade(self, finished: bool) -> Grade:
        """Score the episode. Its partial credit is the share of the graded user turns that passed.

        Success needs all of them, and `finished`, which is false if a limit ended the episode.
        """
        support = self._passed / self._graded
        all_passed = self._passed == self._graded
        success = finished and all_passed and self.answered == len(self._gold)
        progress = tuple(round(gain / self._graded, 12) for gain in accumulate(self._gains))
        return Grade(all_passed, success, support, support, progress)

    def _close_user_turn(self) -> None:
        if self._gold[self.answered] and self._calls and self._agrees_with_gold():
            self._passed += 1
            writing = [turn for turn, calls in self._calls.items() if any(c.write for c in calls)]
            credited = writing or [max(self._calls)]
            for turn in credited:
                self._gains[turn] += 1 / len(credited)
        self.answered += 1
        self._calls, self._steps = {}, 0

    def _agrees_with_gold(self) -> bool:
        instances, expected = self._gold_after(self.answered)
        states = self._checker.state_checker(self._backends.instances, instances)
        responses = self._checker.response_checker(self._results, expected, self.answered)
        return bool(states["valid"] and responses["valid"])
