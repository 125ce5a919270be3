"""A τ²-bench domain: the benchmark's own tools and tasks, on a copy-on-write database.

Episodes share the initial rows, and copy only those that they write.
"""

import json
from collections import ChainMap
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel

from turncredit.benchmarks.interface import Action
from turncredit.benchmarks.tau2.calculator import calculate
from turncredit.benchmarks.tau2.package import import_tau2
from turncredit.episodes.record import Call

RowId = tuple[str, str]  # table, key
_READS_KEPT = 4096


def _canonical(row: BaseModel) -> str:
    # The text that the official evaluator hashes, in which 0, 0.0 and -0.0 all differ.
    return json.dumps(row.model_dump(), sort_keys=True, default=str)


class InitialState:
    """A domain's database as every episode finds it. All episodes share it, and none changes it."""

    def __init__(self, database: BaseModel) -> None:
        self.tables: dict[str, dict[str, BaseModel]] = dict(database)
        self.row_json = cache(self._row_json)

    def _row_json(self, table: str, key: str) -> str | None:
        """Return a row's initial JSON, or None for a row that an episode has added."""
        return _canonical(self.tables[table][key]) if key in self.tables[table] else None


class _CopyOnAccess(ChainMap[str, BaseModel]):
    """An episode's copied rows over an initial table. A row is copied when it is first fetched.

    Write tools need this, since they mutate in place whatever row they are handed.
    """

    def __getitem__(self, key: str) -> BaseModel:
        copies, initial = self.maps
        if key not in copies:  # through JSON, which is several times faster than a deep copy
            copies[key] = initial[key].model_validate_json(initial[key].model_dump_json())
        return copies[key]


class State:
    """One episode's database. Rows can change or be added, and none can be removed."""

    def __init__(self, initial: InitialState) -> None:
        self._initial = initial
        self._copies: dict[str, dict[str, BaseModel]] = {table: {} for table in initial.tables}

    @property
    def untouched(self) -> bool:
        """Whether no tool has fetched a row for writing, so the database is surely unchanged."""
        return not any(self._copies.values())

    def for_reading(self) -> Any:
        """Return the episode's database for a tool that only reads. No row is copied."""
        tables = self._initial.tables
        return SimpleNamespace(
            **{t: tables[t] | rows if rows else tables[t] for t, rows in self._copies.items()}
        )

    def for_writing(self) -> Any:
        """Return the episode's database for a tool that writes. A row is copied on first use."""
        tables = self._initial.tables
        return SimpleNamespace(**{t: _CopyOnAccess(self._copies[t], tables[t]) for t in tables})

    def changed_rows(self) -> dict[RowId, str]:
        """Return the JSON of each row that differs from its initial value, in a fixed order."""
        return {
            (table, key): text
            for table, rows in self._copies.items()
            for key, row in sorted(rows.items())
            if (text := _canonical(row)) != self._initial.row_json(table, key)
        }


@dataclass(frozen=True)
class Task:
    """A task's id and its reference solution, whose effect on the database an agent must match."""

    id: str
    gold_actions: tuple[Action, ...]


def task_from(official: Any) -> Task:
    """Take the id and the reference solution's calls from one of τ²-bench's own task objects."""
    actions = official.evaluation_criteria.actions or []
    gold = tuple(Action(a.name, a.arguments, a.requestor == "user") for a in actions)
    return Task(official.id, gold)


class Domain:
    """τ²-bench's retail or airline domain, whose own tools it runs on any episode's `State`."""

    def __init__(self, folder: Path, name: str) -> None:
        self.module = import_tau2(folder, f"domains.{name}.environment")
        self.official = official = self.module.get_environment()
        tools = official.tools
        self.initial, self._toolkit = InitialState(tools.db), type(tools)
        self._is_write = {name: tools.tool_type(name) == "write" for name in tools.tools}
        # Most calls are reads before any write, which a task's episodes have in common.
        self._read_initial = lru_cache(_READS_KEPT)(partial(self._run, State(self.initial)))

    def execute(self, state: State, action: Action) -> Call:
        """Run a tool on `state`, and word its result or its failure as the benchmark does."""
        arguments = json.dumps(action.arguments)
        if state.untouched and not self._is_write.get(action.name):
            return self._read_initial(action.name, arguments)
        return self._run(state, action.name, arguments)

    def _run(self, state: State, name: str, arguments: str) -> Call:
        write = self._is_write.get(name, False)
        try:
            if name not in self._is_write:
                raise ValueError(f"Tool '{name}' not found.")
            toolkit = self._toolkit(state.for_writing() if write else state.for_reading())
            tool = calculate if name == "calculate" else getattr(toolkit, name)
            # A copy, since a tool may keep an argument in the database and later change it.
            result, error = tool(**json.loads(arguments)), False
        except Exception as failure:
            result, error = f"Error: {failure}", True
        return Call(name, arguments, self.official.to_json_str(result), error, write)

    def state_after(self, actions: Iterable[Action]) -> State:
        """Run these calls on a fresh copy of the database, and return the state that they leave."""
        state = State(self.initial)
        for action in actions:
            self.execute(state, action)
        return state
