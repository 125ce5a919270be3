"""Grade episodes with τ²-bench's own evaluators, as an independent check of our faster grading."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from turncredit.benchmarks.catalogue import TaskSource
from turncredit.benchmarks.interface import Action
from turncredit.benchmarks.tau2.domain import Task
from turncredit.benchmarks.tau2.environment import GoldChanges, Leaves, flatten
from turncredit.benchmarks.tau2.package import import_tau2
from turncredit.benchmarks.transcript import Grader, ReplayError, Scores
from turncredit.episodes.record import Call, Episode, Stop


class MessageChecks:
    """τ²-bench's own checks that an episode said the required things and made the needed calls."""

    def __init__(self, folder: Path) -> None:
        self._message = import_tau2(folder, "data_model.message").AssistantMessage
        said = import_tau2(folder, "evaluator.evaluator_communicate").CommunicateEvaluator
        done = import_tau2(folder, "evaluator.evaluator_action").ActionEvaluator
        self._evaluators = {"COMMUNICATE": said, "ACTION": done}

    def passed(self, task: Any, trajectory: Sequence[Any]) -> bool:
        """Whether an episode's messages have the phrases and calls that a τ²-bench task needs.

        Each of the two checks is run only if the task's `reward_basis` lists it.
        """
        basis = {kind.value for kind in task.evaluation_criteria.reward_basis}
        return all(
            evaluator.calculate_reward(task, trajectory).reward
            for kind, evaluator in self._evaluators.items()
            if kind in basis
        )

    def trajectory(self, speeches: Iterable[str], actions: Iterable[Action]) -> list[Any]:
        """Turn an episode's speech and calls into τ²-bench's messages, for `passed` to check.

        The checks ignore order, and treat the user's calls and the agent's alike.
        """
        calls = [{"name": action.name, "arguments": dict(action.arguments)} for action in actions]
        spoken = (self._message(role="assistant", content=speech) for speech in speeches)
        return [*spoken, self._message(role="assistant", tool_calls=calls or None)]


class OfficialVerifier:
    """Grades stored episodes of one τ²-bench domain again, with the benchmark's own evaluators."""

    def __init__(self, folder: Path, domain: str) -> None:
        self._domain = import_tau2(folder, f"domains.{domain}.environment")
        self._messages = import_tau2(folder, "data_model.message")
        self._state = import_tau2(folder, "evaluator.evaluator_env").EnvironmentEvaluator
        self._checks = MessageChecks(folder)
        self._has_rows = domain != "telecom"
        self._initial = self._domain.get_environment().tools.db
        self._database = self._initial.model_dump_json()  # parses faster than the file loads
        self.tasks = {task.id: task for task in self._domain.get_tasks()}

    def task_for(self, request: Task) -> Any:
        """Convert a task that we generated to τ²-bench's form, for its evaluators to grade."""
        actions = [
            {"action_id": str(index), "name": action.name, "arguments": dict(action.arguments)}
            for index, action in enumerate(request.gold_actions)
        ]
        return self._domain.Task(
            id=request.id,
            user_scenario={"instructions": ""},
            evaluation_criteria={"actions": actions},
        )

    def grade(self, task: Any, episode: Episode, state_only: bool) -> Scores:
        """Replay an episode of `task` in τ²-bench's own evaluator, and return the scores it earns.

        The partial-credit score (support) is computed from the evaluator's own databases, or in
        telecom from its assertions. With `state_only`, success ignores what was said and called. A
        tool result that differs from the record is a ReplayError.
        """
        databases, trajectory = [], list(self._trajectory(episode))

        def environment(solo_mode: bool = False) -> Any:
            databases.append(self._initial.model_validate_json(self._database))
            return self._domain.get_environment(databases[-1])

        try:
            state = self._state.calculate_reward(environment, task, trajectory)
        except (AttributeError, TypeError, ValueError) as error:
            raise ReplayError(" ".join(str(error).split())[:300]) from error
        passed = state.reward and (state_only or self._checks.passed(task, trajectory))
        success = episode.stop is Stop.FINISHED and bool(passed)
        if self._has_rows:
            support = self._row_support(*databases)  # the evaluator asks for the episode's first
        else:
            at_start = self._state.calculate_reward(environment, task, []).env_assertions
            pairs = zip(at_start, state.env_assertions, strict=True)
            mended = [end.met for start, end in pairs if not start.met]
            support = sum(mended) / len(mended) if mended else None
        return Scores(bool(state.reward), success, float(success) if support is None else support)

    def _row_support(self, reached: Any, gold: Any) -> float | None:
        rows = [
            (table, key)
            for table, initial in self._initial
            for key, row in initial.items()
            if getattr(gold, table)[key] != row
        ]
        changes = GoldChanges.between(_leaves(self._initial, rows), _leaves(gold, rows))
        return changes.support(_leaves(reached, rows))

    def _trajectory(self, episode: Episode) -> Iterator[Any]:
        for number, turn in enumerate([None, *episode.turns]):
            if turn:
                yield self._messages.AssistantMessage(role="assistant", content=turn.speech)
                yield from self._exchanges(turn.calls, "assistant")
            by_user = [made.call for made in episode.user_calls if made.turns_before == number]
            yield from self._exchanges(by_user, "user")

    def _exchanges(self, calls: Sequence[Call], role: str) -> Iterator[Any]:
        message = self._messages.UserMessage if role == "user" else self._messages.AssistantMessage
        for call in calls:
            if call.name != "calculate":  # it changes nothing, and would `eval` the agent's text
                asked = {"name": call.name, "arguments": json.loads(call.arguments)}
                yield message(role=role, tool_calls=[asked | {"id": "", "requestor": role}])
                yield self._messages.ToolMessage(
                    id="", role="tool", content=call.result, requestor=role
                )


_verifier = cache(OfficialVerifier)


def grader(folder: Path, source: TaskSource, requests: Sequence[Task]) -> Grader:
    """Return a function that grades a stored episode again with τ²-bench's own evaluators.

    The episode's task is looked up in `requests`, which are tasks that we generated. If there are
    none, it is looked up among the domain's own.
    """
    verifier = _verifier(folder, source.benchmark)
    tasks = {request.id: verifier.task_for(request) for request in requests} or verifier.tasks
    state_only = source.state_only or bool(requests)
    return lambda episode: verifier.grade(tasks[episode.task_id], episode, state_only)


def _leaves(database: Any, rows: Sequence[tuple[str, str]]) -> Leaves:
    return flatten(
        {(table, key): getattr(database, table)[key].model_dump() for table, key in rows}
    )
