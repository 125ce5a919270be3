"""Our own two formats, which hold their progress: episodes.parquet, and JSON Lines of turns."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field

from turncredit.episodes.record import Call, Episode, Stop, Turn
from turncredit.episodes.storage import read_episodes
from turncredit.errors import InputError
from turncredit.logs.files import rollout_record
from turncredit.logs.interface import Logged, Replayed
from turncredit.logs.stated import Domain, Score, StatedLog, decoded, renamed, rows_in
from turncredit.store.record import read_record


class Rollouts:
    format = "turncredit rollouts"
    release: str | None = None

    def __init__(self, path: Path) -> None:
        self._path, self._benchmark = path, "unknown"
        self.policy: str | None = None
        self.notes = ["Its progress and verdicts were stored when it was sampled."]
        for file in rollout_record(path):
            with suppress(InputError):
                self._describe(read_record(file)["settings"])

    def records(self) -> list[Episode]:
        """The file's episodes."""
        return read_episodes(self._path)

    def replay(self, record: Episode) -> Replayed:
        """Ours need no replay: they carry their grades."""
        on_bfcl = record.task_id.startswith("multi_turn_") or self._benchmark.endswith("bfcl")
        benchmark = "bfcl" if on_bfcl and self._benchmark == "unknown" else self._benchmark
        return Replayed(record, f"rollouts_{benchmark}", k_counts_writes=on_bfcl)

    def _describe(self, settings: dict[str, Any]) -> None:
        if "tasks" in settings:
            self._benchmark = settings["tasks"]["benchmark"]
        elif "task_stream" in settings:
            self._benchmark = f"generated_{settings.get('benchmark', 'retail')}"
            self.notes.append("Its requests are generated, which fixes k and C by construction.")
        if "sampling" in settings:
            self.policy = settings["model"]["name"] if settings["model"] else "miniature"
        elif "tasks" in settings:
            self.policy = "reference trajectories"
            self._benchmark = f"references_{self._benchmark}"


class _Part(Logged):
    model_config = ConfigDict(extra="allow")


class _Call(_Part):
    name: str
    arguments: Any = Field(default_factory=dict)
    result: Any = ""
    error: bool | str = False  # or its message
    write: bool | None = None


class _Turn(_Part):
    calls: list[_Call] = Field([], validation_alias=AliasChoices("calls", "tool_calls"))
    progress: Score | None = None


class _Line(Logged):
    format: Literal["turns/1"] = "turns/1"
    task_id: str
    success: bool
    reward: Score | None = None
    turns: Annotated[list[_Turn], BeforeValidator(decoded)]
    domain: Domain = "custom"


class TurnLines(StatedLog):
    format = "turns/1"

    def records(self) -> Iterator[Any]:
        """One for each line or row."""
        keys = [*_Line.model_fields, *self._reading.fields.values()]
        for record in (renamed(row, self._reading.fields) for row in rows_in(self._path, keys)):
            if isinstance(record, dict):
                self._saw(record)
            yield record
        self._check_reading()

    def replay(self, record: Any) -> Replayed:
        """Measure the line by the progress that it states."""
        line = _Line.model_validate(record)
        scored = [(n, t.progress) for n, t in enumerate(line.turns) if t.progress is not None]
        reached, remarks = [0.0] * len(line.turns), list[str]()
        if scored:
            reward = 1.0 if line.reward is None and line.success else line.reward
            reached, remarks = self.progress(scored, len(line.turns), "cumulative", reward)
        turns, progress = [], 0.0
        for turn, after in zip(line.turns, reached, strict=True):
            calls = (_call(call, moved=after != progress) for call in turn.calls)
            turns.append(Turn(tuple(calls), after, ""))
            progress = after
        scores = line.success, line.success, progress, progress
        episode = Episode(line.task_id, 0, 0, tuple(turns), Stop.FINISHED, *scores)
        parts = (part for turn in line.turns for part in (turn, *turn.calls))
        unknown = {
            f"the key `{key[:40]}` is not read" for p in parts for key in p.model_extra or ()
        }
        return Replayed(episode, line.domain, remarks=[*unknown, *remarks], scored=bool(scored))


def _call(call: _Call, moved: bool) -> Call:
    result = call.result if isinstance(call.result, str) else json.dumps(call.result)
    write = moved if call.write is None else call.write
    arguments = call.arguments
    if isinstance(arguments, str):
        with suppress(ValueError):  # as OpenAI's interface gives them
            arguments = json.loads(arguments)
    error = str(call.error).lower() not in ("false", "")
    return Call(call.name, json.dumps(arguments), result, error, write)
