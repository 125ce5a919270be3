"""Grade stored episodes again with the benchmark's official verifier."""

import gc
import json
import multiprocessing
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.progress import track

from turncredit.audit.evidence import Evidence, Failure
from turncredit.benchmarks.tau2.domain import Domain, Task
from turncredit.benchmarks.tau2.official import OfficialGrade, OfficialVerifier, ReplayError
from turncredit.benchmarks.tau2.requests import generate_requests
from turncredit.episodes.record import Call, Episode, Stop
from turncredit.episodes.storage import EPISODES_FILE, read_episodes
from turncredit.provenance.record import Record
from turncredit.settings.requests import RequestSettings
from turncredit.wording import counted

_CASES_TO_REPAY_A_PROCESS = 20


@dataclass(frozen=True)
class Regraded:
    episodes: int
    distinct: int  # episodes with the same gold actions and the same calls are graded once
    failures: list[Failure]


class _Stored(NamedTuple):
    where: str
    finished: bool
    scores: tuple[bool, bool, float]  # state_match, success, support


def regrade(evidence: Evidence, paths: Sequence[str], task_id: str | None) -> Regraded:
    """`paths` are artifacts that hold episodes. With `task_id`, only that task's are graded."""
    if absent := [path for path in paths if path not in evidence.folders]:
        problem = f"{absent[0]}: --replay needs the episodes of {counted(len(absent), 'artifact')}"
        remedy = "`turncredit pull` restores them from a snapshot. Or audit a run of your own."
        return Regraded(0, 0, [Failure(f"{problem} like this, which are not here", remedy)])
    if not paths:
        return Regraded(0, 0, [])
    benchmark = evidence.records[paths[0]]["inputs"]["benchmark"]
    if benchmark not in evidence.folders:
        problem = f"{benchmark}: --replay needs the benchmark, which is not here"
        return Regraded(0, 0, [Failure(problem, "`snakemake --cores 1 setup` fetches it.")])

    tasks: dict[str, Task] = {}
    cases: dict[tuple[str, tuple[Call, ...]], list[_Stored]] = defaultdict(list)
    for path in paths:
        tasks_here = _tasks(Path(benchmark), _task_source(evidence.records[path]))
        for episode in read_episodes(Path(path, EPISODES_FILE)):
            if task_id in (None, episode.task_id):
                task = tasks_here[episode.task_id]
                tasks[repr(task)] = task
                cases[repr(task), episode.calls].append(_stored(path, episode))

    grades = _grade_all(Path(benchmark), [(tasks[task], calls) for task, calls in cases])
    remedy = "Read the episode with `turncredit episode`, and compare the code with its commit."
    failures = [
        Failure(f"{stored.where}: {cause}", remedy)
        for grade, alike in zip(grades, cases.values(), strict=True)
        for stored in alike
        if (cause := _disagreement(stored, grade))
    ]
    return Regraded(sum(map(len, cases.values())), len(cases), failures)


def _stored(path: str, episode: Episode) -> _Stored:
    where = f"{path}/{EPISODES_FILE}: task {episode.task_id}, replicate {episode.replicate}"
    scores = episode.state_match, episode.success, episode.support
    return _Stored(where, episode.stop is Stop.FINISHED, scores)


def _disagreement(stored: _Stored, grade: OfficialGrade | ReplayError) -> str | None:
    if isinstance(grade, ReplayError):
        return f"a tool now gives another result ({grade})"
    success = grade.state_match and stored.finished
    official = (
        grade.state_match,
        success,
        float(success) if grade.support is None else grade.support,
    )
    if official == stored.scores:
        return None
    return f"state_match, success and support are {stored.scores}, but grade as {official}"


def _task_source(record: Record) -> str:
    """The settings that fix an artifact's tasks, as text that can key a cache."""
    if record["stage"] == "references":
        return ""
    settings = record["settings"]
    asked = settings["customers"], settings["shape"]["tasks"], settings["task_stream"]
    return json.dumps([settings["requests"], *asked])


@cache
def _tasks(benchmark: Path, source: str) -> dict[str, Task]:
    domain = _domain(benchmark)
    if not source:
        return {task.id: task for task in domain.tasks()}
    settings, *asked = json.loads(source)
    requests = generate_requests(domain, RequestSettings(**settings), *asked)
    return {request.id: Task(request.id, request.gold_actions) for request in requests}


@cache
def _domain(benchmark: Path) -> Domain:
    return Domain(benchmark, "retail")


def _grade_all(
    benchmark: Path, cases: Sequence[tuple[Task, Sequence[Call]]]
) -> Iterator[OfficialGrade | ReplayError]:
    console = Console(stderr=True)
    processes = max(1, min(os.cpu_count() or 1, len(cases) // _CASES_TO_REPAY_A_PROCESS))
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        try:
            grades = pool.map(partial(_grade, benchmark), cases)
            shown = {"console": console, "transient": True, "disable": not console.is_terminal}
            yield from track(grades, "Replaying", len(cases), **shown)  # type: ignore[arg-type]
        finally:
            pool.shutdown(cancel_futures=True)


def _grade(benchmark: Path, case: tuple[Task, Sequence[Call]]) -> OfficialGrade | ReplayError:
    try:
        return _verifier(benchmark).grade(*case)
    except ReplayError as error:
        return error


@cache
def _verifier(benchmark: Path) -> OfficialVerifier:
    verifier = OfficialVerifier(benchmark)
    # Each grade builds two databases, and the default threshold would sweep them again and again.
    gc.freeze()
    gc.set_threshold(1_000_000)
    return verifier
