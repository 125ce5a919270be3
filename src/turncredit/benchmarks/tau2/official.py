"""τ²-bench's own evaluator, on a whole fresh database, with none of our copy-on-write state."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from turncredit.benchmarks.support import GoldChanges, Leaves, flatten
from turncredit.benchmarks.tau2.domain import Task
from turncredit.benchmarks.tau2.package import import_tau2
from turncredit.episodes.record import Call


@dataclass(frozen=True)
class OfficialGrade:
    state_match: bool
    support: float | None  # from the evaluator's databases; None if gold alters no leaf


class ReplayError(Exception):
    """A tool gave another result than the recorded one."""


class OfficialVerifier:
    def __init__(self, folder: Path) -> None:
        self._retail = import_tau2(folder, "domains.retail.environment")
        self._messages = import_tau2(folder, "data_model.message")
        self._evaluator = import_tau2(folder, "evaluator.evaluator_env").EnvironmentEvaluator
        self._database = self._retail.RETAIL_DB_PATH.read_bytes()
        self._initial = self._fresh_database()

    def grade(self, task: Task, calls: Sequence[Call]) -> OfficialGrade:
        databases = []

        def environment(solo_mode: bool = False) -> Any:
            databases.append(self._fresh_database())
            return self._retail.get_environment(databases[-1])

        try:
            reward = self._evaluator.calculate_reward(
                environment, self._official_task(task), self._trajectory(calls)
            )
        except ValueError as error:
            raise ReplayError(" ".join(str(error).split())[:300]) from error
        reached, gold = databases  # in the order in which the evaluator asks for them
        rows = [
            (table, key)
            for table, initial in self._initial
            for key, row in initial.items()
            if getattr(gold, table)[key] != row
        ]
        changes = GoldChanges.between(_leaves(self._initial, rows), _leaves(gold, rows))
        return OfficialGrade(reward.db_check.db_match, changes.support(_leaves(reached, rows)))

    def _fresh_database(self) -> Any:
        return self._retail.RetailDB.model_validate_json(self._database)

    def _official_task(self, task: Task) -> Any:
        actions = [
            {"action_id": str(index), "name": action.name, "arguments": dict(action.arguments)}
            for index, action in enumerate(task.gold_actions)
        ]
        return self._retail.Task(
            id=task.id, user_scenario={"instructions": ""}, evaluation_criteria={"actions": actions}
        )

    def _trajectory(self, calls: Sequence[Call]) -> list[Any]:
        messages = []
        for index, call in enumerate(calls):
            if call.name == "calculate":  # changes nothing, and would `eval` the agent's text
                continue
            asked = {"id": str(index), "name": call.name, "arguments": json.loads(call.arguments)}
            messages += [
                self._messages.AssistantMessage(role="assistant", tool_calls=[asked]),
                self._messages.ToolMessage(id=str(index), role="tool", content=call.result),
            ]
        return messages


def _leaves(database: Any, rows: Sequence[tuple[str, str]]) -> Leaves:
    return {
        path: leaf
        for table, key in rows
        for path, leaf in flatten(getattr(database, table)[key].model_dump(), (table, key)).items()
    }
