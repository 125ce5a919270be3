"""Readers of turncredit's own two formats: episodes.parquet, and `turns/1` as JSON Lines."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field

from turncredit.density.measures import Measures
from turncredit.episodes.record import Call, Episode, Stop, Turn
from turncredit.episodes.storage import read_episodes
from turncredit.errors import InputError
from turncredit.logs.files import rollout_record
from turncredit.logs.interface import Log, Logged, MeasuredEpisode, measure_episode
from turncredit.logs.records import decoded, renamed, rows_in
from turncredit.logs.scored_log import DomainName, Score, ScoredLog
from turncredit.store.record import read_record

_KNOWN_WITHOUT_WRITES = (
    *("task_id", "domain", "success", "first_error"),
    *("k", "calls", "tools", "turns_with_calls"),
)


class StoredEpisodes(Log):
    """Reads an episodes.parquet, in which turncredit's workflow stores its graded rollouts."""

    format = "turncredit rollouts"
    _benchmark = "unknown"

    def records(self) -> list[Episode]:
        """Read the file's episodes, and learn their benchmark from the record.json beside it."""
        self.notes.append("Its progress and verdicts were stored when it was sampled.")
        for file in rollout_record(self.path):
            with suppress(InputError):
                self._describe(read_record(file)["settings"])
        return read_episodes(self.path)

    def measure(self, record: Episode) -> MeasuredEpisode:
        """Count a stored episode's tool calls, and its turns that advanced the task."""
        on_bfcl = record.task_id.startswith("multi_turn_") or self._benchmark.endswith("bfcl")
        benchmark = "bfcl" if on_bfcl and self._benchmark == "unknown" else self._benchmark
        return measure_episode(record, f"rollouts_{benchmark}", k_counts_writes=on_bfcl)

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


class _Call(Logged):
    model_config = ConfigDict(extra="allow")  # so that a misspelt key can be remarked on

    name: str
    arguments: Any = Field(default_factory=dict)
    result: Any = ""
    error: bool | str = False  # or the error's message
    write: bool | None = None

    def as_call(self, made_progress: bool) -> Call:
        """Convert a logged tool call to our record of an executed call.

        If the log does not say whether the call changed the environment's state, it is taken to
        have done so if its turn changed the verifier's score (`made_progress`).
        """
        result = self.result if isinstance(self.result, str) else json.dumps(self.result)
        arguments = self.arguments
        if isinstance(arguments, str):
            with suppress(ValueError):  # as OpenAI's interface gives them
                arguments = json.loads(arguments)
        error = str(self.error).lower() not in ("false", "")
        write = made_progress if self.write is None else self.write
        return Call(self.name, json.dumps(arguments), result, error, write)


class _Turn(Logged):
    model_config = ConfigDict(extra="allow")

    calls: list[_Call] = Field([], validation_alias=AliasChoices("calls", "tool_calls"))
    progress: Score | None = None


class _Line(Logged):
    format: Literal["turns/1"] = "turns/1"
    task_id: str
    success: bool
    reward: Score | None = None
    turns: Annotated[list[_Turn], BeforeValidator(decoded)]
    domain: DomainName = "custom"


class TurnLines(ScoredLog):
    """The reader of our log format `turns/1`, whose records list each turn's calls and score."""

    format = "turns/1"

    def records(self) -> Iterator[Any]:
        """Yield each episode's record, with any custom keys copied to the names that we expect.

        The user maps them with `--field NAME=KEY`, as in `--field reward=info.score`.
        """
        fields = self.options.fields
        for row in rows_in(self.path, [*_Line.model_fields, *fields.values()]):
            record = renamed(row, fields)
            if isinstance(record, dict):
                self.fields_found.update(name for name in fields if record[name] is not None)
            yield record
        self.check_whole_file()

    def measure(self, record: Any) -> MeasuredEpisode:
        """Count one logged episode's tool calls and the turns that raised its logged score."""
        line = _Line.model_validate(record)
        scored = [(n, t.progress) for n, t in enumerate(line.turns) if t.progress is not None]
        reached, remarks = [0.0] * len(line.turns), list[str]()
        if scored:
            reward = 1.0 if line.reward is None and line.success else line.reward
            reached, remarks = self.progress(scored, len(line.turns), "cumulative", reward)
        turns, progress = [], 0.0
        for turn, after in zip(line.turns, reached, strict=True):
            calls = tuple(call.as_call(made_progress=after != progress) for call in turn.calls)
            turns.append(Turn(calls, after, ""))
            progress = after
        grades = line.success, line.success, progress, progress
        episode = Episode(line.task_id, 0, 0, tuple(turns), Stop.FINISHED, *grades)
        parts = (part for turn in line.turns for part in (turn, *turn.calls))
        unread = {key[:40] for part in parts for key in part.model_extra or ()}
        remarks += (f"the key `{key}` is not read" for key in unread)
        measured = measure_episode(episode, line.domain, remarks)
        if not (scored or measured.measures.writes):  # nothing tells which of the calls write
            known = {name: getattr(measured.measures, name) for name in _KNOWN_WITHOUT_WRITES}
            measured.measures = Measures(**known, ancestors=None)
        return replace(measured, scored=bool(scored))
