"""The reader of τ²-bench's results.

Results come as one JSON document, as an index beside a folder of episodes, or as a list of
episodes ("simulations"), which may each lie inside a trainer's record.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from turncredit.logs.faults import UNANSWERED, BadEpisode, NotALog
from turncredit.logs.files import simulation_files
from turncredit.logs.interface import Benchmarks, Log, MeasuredEpisode, release_in
from turncredit.logs.json_stream import MalformedJson, open_json, records_in, records_under
from turncredit.logs.options import ReadOptions
from turncredit.logs.records import value_at
from turncredit.logs.tau.replay import DOMAINS, domain_of, replayer
from turncredit.logs.tau.simulation import Simulation
from turncredit.logs.tau.tasks import LoggedTask, TaskIndex
from turncredit.wording import counted

_FINISHED = ("user_stop", "agent_stop")
_CRASHED = ("infrastructure_error", "unexpected_error")
_INSTALLED_TASKS = "It lists no tasks, so the installed release's are used."
_DOMAIN_KEYS = ("domain", "domain_name")
_SETTINGS = ("info", "environment_info", "config", "metadata")  # which may hold those keys
_REGISTERED = {name: name for name in DOMAINS} | {"telecom-workflow": "telecom"}


@dataclass
class Header:
    """What a τ²-bench result file holds besides its episodes."""

    fields: dict[str, Any] = field(default_factory=dict)  # the fields that may name the domain
    tasks: list[LoggedTask] = field(default_factory=list)
    indexed: int = 0  # how many episodes the folder format's index lists
    is_results: bool = False  # whether the file is such a document at all


def _text_at(fields: Any, path: str) -> str | None:
    value = value_at(fields, path)
    return value if isinstance(value, str) else None


def _domain_names(fields: Any) -> set[str]:
    if not isinstance(fields, dict):
        return set()
    names = {name for key in _DOMAIN_KEYS if (name := _text_at(fields, key))}
    return names.union(*(_domain_names(fields.get(key)) for key in _SETTINGS))


def _named_domain(*places: Any) -> str | None:
    """Return the τ²-bench domain, such as retail, that a log's header or records name, or None.

    An unknown name raises `BadEpisode`, even a fork's `retail_bicycles`, and so do several domains.
    """
    domains = set()
    for name in sorted(set().union(*map(_domain_names, places))):
        if not (domain := _REGISTERED.get(name.strip().lower())):
            known = ", ".join(_REGISTERED)
            raise BadEpisode(f"τ²-bench's domain {name[:60]!r} cannot be replayed; {known} can")
        domains.add(domain)
    if len(domains) > 1:
        raise BadEpisode(f"it names several domains as its own: {', '.join(sorted(domains))}")
    return next(iter(domains), None)


def simulation_in(record: Any, depth: int = 2) -> dict[str, Any] | None:
    """Find the τ²-bench episode in a record: the record itself, or a value up to `depth` inside."""
    if not isinstance(record, dict):
        return None
    inner = (simulation_in(value, depth - 1) for value in record.values() if depth)
    # A trainer's own record may have one of these keys too, but it keeps its reward at the top.
    marks = record.keys() & {"reward_info", "termination_reason"}
    is_one = "task_id" in record and len(marks) > ("reward" in record)
    if is_one and record.keys() & {"messages", "ticks"}:
        return record
    return next(filter(None, inner), record if is_one and depth == 2 else None)


def read_header(path: Path) -> Header:
    """Read the tasks and settings of a τ²-bench result file, whose keys may come in any order."""
    header = Header()
    with open_json(path) as stream:
        if stream.peek() != "{":
            return header
        try:
            for key in stream.keys():  # noqa: SIM118
                is_list = stream.peek() == "["
                header.is_results |= is_list and key in ("simulations", "simulation_index")
                if key in (*_DOMAIN_KEYS, *_SETTINGS):
                    header.fields[key] = stream.value()
                    named = _text_at(header.fields, "info.environment_info.domain_name")
                    header.is_results |= bool(named)
                elif key == "tasks" and is_list:
                    for task in stream.items():
                        with suppress(ValidationError):  # its episodes are then counted as skipped
                            header.tasks.append(LoggedTask.model_validate(task))
                elif key == "simulation_index" and is_list:
                    header.indexed = sum(1 for _ in stream.items())
                elif key == "simulations" and header.tasks and _domain_names(header.fields):
                    break
                else:
                    stream.skip_value()
        except MalformedJson:
            if header.is_results:
                raise
    return header


class Tau2Results(Log):
    """The reader of τ²-bench's results, which replays each episode on the installed domains."""

    format = "τ²-bench"

    def __init__(self, path: Path, benchmarks: Benchmarks, options: ReadOptions) -> None:
        super().__init__(path, benchmarks, options)
        self._header = read_header(path)
        self.policy = _text_at(self._header.fields, "info.agent_info.llm")
        self._settings = self._header.fields if self._header.is_results else {}
        try:
            _named_domain(self._settings)
        except BadEpisode as error:
            raise NotALog(path, str(error)) from None
        self._folder = benchmarks("tau2")
        self.release = release_in(self._folder)
        self._tasks = cache(self._task_index)
        self._usual_domain = cache(self._first_domain_shown)

    def records(self) -> Iterator[Any]:
        """Yield each episode's record, from the file itself or from the folder beside it."""
        if not self._header.is_results:
            yield from records_in(self.path)
            return
        has_inline = False
        for record in records_under(self.path, "simulations"):
            has_inline = True
            yield record
        if not has_inline:
            files = simulation_files(self.path)
            yield from map(_simulation_file, files)
            if self._header.indexed > len(files):
                missing = counted(self._header.indexed - len(files), "episode")
                self.notes.append(f"simulations/ lacks {missing} that the index lists.")

    def measure(self, record: Any) -> MeasuredEpisode:
        """Replay and grade one logged τ²-bench episode, and count calls and score-raising turns."""
        inner = simulation_in(record) or record
        simulation = Simulation.model_validate(inner)
        if simulation.reason in _CRASHED:
            raise BadEpisode(f"the run failed, and not the agent ({simulation.reason})")
        if not (simulation.messages or simulation.ticks):
            raise BadEpisode("it has no messages")
        if not simulation.is_answered:
            raise BadEpisode(UNANSWERED)
        turns, reward = simulation.turns(), simulation.reward_info
        domain = _named_domain(self._settings, record, inner)
        domain = domain or domain_of(self._folder, simulation.tools(), self._usual_domain())
        if isinstance(record.get("task"), dict) and "evaluation_criteria" in record["task"]:
            tasks = TaskIndex([LoggedTask.model_validate(record["task"])])
        else:
            tasks = self._tasks(domain)
        task, remarks = tasks.task_of(simulation.task_id, reward)
        finished = simulation.reason in _FINISHED
        if not finished:
            remarks.append(f"ended early, and so failed: {simulation.reason[:60]}")
        elif reward.reward_basis is not None:
            task = task.with_criteria(reward_basis=reward.reward_basis)
        replay = replayer(self._folder, domain).replay
        measured = replay(task, turns, f"tau2_{domain}", finished, simulation.is_solo)
        measured.logged_success = None if reward.reward is None else reward.reward > 1 - 1e-6
        measured.logged_state_match, measured.identity = reward.state_match, simulation.id
        measured.remarks += remarks
        return measured

    def _first_domain_shown(self) -> str:
        """Return the first domain, such as retail, that some episode's tools in this file point to.

        It is the fallback for episodes whose own tools fit several domains. Returns "" if there is
        none.
        """
        for record in self.records():
            with suppress(ValidationError, BadEpisode):
                simulation = Simulation.model_validate(simulation_in(record) or record)
                return domain_of(self._folder, simulation.tools())
        return ""

    def _task_index(self, domain: str) -> TaskIndex:
        if not self._header.tasks and _INSTALLED_TASKS not in self.notes:
            self.notes.append(_INSTALLED_TASKS)
        return TaskIndex(self._header.tasks or replayer(self._folder, domain).installed_tasks())


def _simulation_file(file: Path) -> Any:
    try:
        with open_json(file) as stream:
            return stream.value()
    except MalformedJson:
        return BadEpisode("its file in simulations/ is truncated, or not valid JSON")
