"""A τ²-bench task and its checks as a log gives them, and finding the task of an episode.

Releases differ in their tasks, and some logs have wrong task ids, so the logged checks decide.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import Field

from turncredit.logs.faults import BadEpisode
from turncredit.logs.interface import Logged
from turncredit.logs.tau.conversation import LoggedCall

WRONG_ID = "its task id is wrong, so its task was recovered from the logged action checks"
_REBUILT = "its task is not in the file, so it was rebuilt from the logged checks"


class GoldAction(LoggedCall):
    """One call of a τ²-bench task's reference solution, as a log gives it."""

    action_id: str = ""
    requestor: str = "assistant"
    compare_args: list[str] | None = None


class Criteria(Logged):
    """A task's `evaluation_criteria`: what an episode has to do and say to pass."""

    actions: list[GoldAction] | None = None
    env_assertions: list[dict[str, Any]] | None = None
    communicate_info: list[str] = Field(default_factory=list)
    nl_assertions: list[Any] = Field(default_factory=list)
    reward_basis: list[str] = Field(default_factory=lambda: ["DB", "COMMUNICATE"])


class LoggedTask(Logged):
    """The parts of a τ²-bench task that grading needs."""

    id: str
    initial_state: dict[str, Any] | None = None
    evaluation_criteria: Criteria = Field(default_factory=Criteria)

    def with_criteria(self, **changes: Any) -> "LoggedTask":
        """Copy a τ²-bench task, replacing some of its conditions for passing, such as `actions`."""
        criteria = self.evaluation_criteria.model_copy(update=changes)
        return self.model_copy(update={"evaluation_criteria": criteria})


class _ActionCheck(Logged):
    action: GoldAction


class _CommunicateCheck(Logged):
    info: str


class _AssertionCheck(Logged):
    env_assertion: dict[str, Any]
    met: bool


class RewardInfo(Logged):
    """An episode's `reward_info`: the checks that τ²-bench made, and their outcomes."""

    reward: float | None = None
    db_check: dict[str, Any] = Field(default_factory=dict)
    env_assertions: list[_AssertionCheck] = Field(default_factory=list)
    action_checks: list[_ActionCheck] = Field(default_factory=list)
    communicate_checks: list[_CommunicateCheck] = Field(default_factory=list)
    reward_basis: list[str] | None = None
    info: dict[str, Any] = Field(default_factory=dict)

    @property
    def gold_actions(self) -> list[GoldAction] | None:
        """The reference solution's calls that graded the episode, or None if the log omits them."""
        if self.action_checks or "No actions" in str(self.info.get("action")):
            return [check.action for check in self.action_checks]
        return None

    @property
    def state_match(self) -> bool | None:
        """The logged verdict on the environment's final state, or None if there is none."""
        if self.env_assertions:
            return all(check.met for check in self.env_assertions)
        return self.db_check.get("db_match")

    def criteria_shown(self) -> dict[str, Any]:
        """Recover what a τ²-bench task required from the grading results logged with an episode.

        Each logged check quotes its requirement. The dict has those that were logged, of `actions`
        (the reference calls), `communicate_info` (phrases to say) and `env_assertions` (on the
        final state).
        """
        shown: dict[str, Any] = {}
        if self.gold_actions:
            shown["actions"] = self.gold_actions
        # τ²-bench logs an empty list, or a note, for a task that asks for no phrase.
        had_none = "No communicate_info" in str(self.info.get("communicate"))
        if had_none or "communicate_checks" in self.model_fields_set:
            shown["communicate_info"] = [check.info for check in self.communicate_checks]
        if self.env_assertions:
            shown["env_assertions"] = [check.env_assertion for check in self.env_assertions]
        return shown


class TaskIndex:
    """A log's tasks, which can be looked up by their id or by their reference solution's calls."""

    def __init__(self, tasks: Iterable[LoggedTask]) -> None:
        self._by_id = {task.id: task for task in tasks}
        self._by_actions: dict[str, list[LoggedTask]] = defaultdict(list)
        for task in self._by_id.values():
            self._by_actions[_signature(task.evaluation_criteria.actions or [])].append(task)

    def task_of(self, task_id: str, reward: RewardInfo) -> tuple[LoggedTask, list[str]]:
        """Find the τ²-bench task against which a logged episode was graded, with any warnings.

        Logged task ids can be wrong, so the reference calls quoted in the grading results,
        `reward`, take precedence over `task_id`. If no known task has those calls, one is rebuilt
        from `reward`.
        """
        named, gold, shown = self._by_id.get(task_id), reward.gold_actions, reward.criteria_shown()
        if gold is None:
            if named is None:
                raise BadEpisode("its task is neither in the file nor shown by logged checks")
            return named.with_criteria(**shown), []

        candidates = self._by_actions.get(_signature(gold), [])
        if not candidates:
            if reward.env_assertions and named is None:
                raise BadEpisode("its task, and so its initial state, is not in the file")
            rebuilt = LoggedTask(id=task_id, initial_state=named.initial_state if named else None)
            empty: dict[str, Any] = {"actions": [], "env_assertions": []}
            return rebuilt.with_criteria(**(empty | shown)), [_REBUILT]

        def likeness(task: LoggedTask) -> tuple[bool, ...]:
            criteria, phrases = task.evaluation_criteria, shown.get("communicate_info", [])
            same_phrases = criteria.communicate_info == phrases
            same_ids = [a.action_id for a in criteria.actions or []] == [a.action_id for a in gold]
            return same_phrases or not phrases, same_ids, task is named, same_phrases

        best = max(candidates, key=likeness)
        return best.with_criteria(**shown), [] if best is named else [WRONG_ID]


def _signature(actions: Sequence[GoldAction]) -> str:
    return json.dumps([(action.name, action.arguments) for action in actions], sort_keys=True)
