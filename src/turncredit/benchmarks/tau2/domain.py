"""A τ²-bench domain: the benchmark's own tools, database and tasks."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from turncredit.benchmarks.interface import Action
from turncredit.benchmarks.tau2.calculator import calculate
from turncredit.benchmarks.tau2.package import import_tau2
from turncredit.benchmarks.tau2.state import InitialState, State
from turncredit.episodes.record import Call


@dataclass(frozen=True)
class Task:
    id: str
    gold_actions: tuple[Action, ...]


def task_from(official: Any) -> Task:
    actions = official.evaluation_criteria.actions or []
    return Task(
        official.id, tuple(Action(a.name, a.arguments, a.requestor == "user") for a in actions)
    )


class Domain:
    """Retail or airline, whose databases are tables of rows."""

    def __init__(self, folder: Path, name: str) -> None:
        self.module = import_tau2(folder, f"domains.{name}.environment")
        self.official = official = self.module.get_environment()
        self.initial = InitialState(official.tools.db)
        self._toolkit = type(official.tools)
        self._to_text = official.to_json_str
        self._is_write = {
            tool: official.tools.tool_type(tool) == "write" for tool in official.tools.tools
        }

    def tasks(self) -> list[Task]:
        """The benchmark's own tasks, each with its reference trajectory."""
        return [task_from(task) for task in self.module.get_tasks()]

    def execute(self, state: State, action: Action) -> Call:
        """Run a tool on `state`, and word its result or its failure as the benchmark does."""
        write, arguments = self._is_write.get(action.name, False), json.dumps(action.arguments)
        try:
            if action.name not in self._is_write:
                raise ValueError(f"Tool '{action.name}' not found.")
            toolkit = self._toolkit(state.for_writing() if write else state.for_reading())
            tool = calculate if action.name == "calculate" else getattr(toolkit, action.name)
            # A copy, since a tool may keep an argument in the database and later change it.
            result, error = tool(**json.loads(arguments)), False
        except Exception as failure:
            result, error = f"Error: {failure}", True
        return Call(action.name, arguments, self._to_text(result), error, write)

    def state_after(self, actions: Iterable[Action]) -> State:
        state = State(self.initial)
        for action in actions:
            self.execute(state, action)
        return state
