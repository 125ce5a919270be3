"""Grade stored episodes again with the benchmark's official verifier."""

import gc
import json
import multiprocessing
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path

from rich.console import Console
from rich.progress import track

from turncredit.audit.evidence import Evidence, Failure
from turncredit.benchmarks.catalogue import TaskSource, open_benchmark, spec_of
from turncredit.benchmarks.compact import RequestBatch, open_world
from turncredit.benchmarks.interface import Environment
from turncredit.benchmarks.transcript import Grader, ReplayError, Scores, replay_episode, scores_of
from turncredit.density.storage import MEASURES_FILE, read_measures
from turncredit.episodes.record import Episode, Turn
from turncredit.episodes.storage import EPISODES_FILE, read_episodes
from turncredit.errors import InputError
from turncredit.formats import format_of
from turncredit.results.log_pool import read_pool
from turncredit.stages.logs import SurveySettings, survey_of
from turncredit.stages.public_logs import COMMITTED, PublicLogSettings, measured
from turncredit.store.record import Record
from turncredit.wording import counted

_CASES_TO_REPAY_A_PROCESS = 20


@dataclass(frozen=True)
class Regraded:
    episodes: int
    distinct: int  # episodes that did the same on the same task are graded once
    failures: list[Failure]

    def __add__(self, other: "Regraded") -> "Regraded":
        counts = self.episodes + other.episodes, self.distinct + other.distinct
        return Regraded(*counts, self.failures + other.failures)


def regrade(evidence: Evidence, paths: Sequence[str], task_id: str | None) -> Regraded:
    """`paths` are artifacts that hold episodes. With `task_id`, only that task's are graded."""
    if absent := [path for path in paths if path not in evidence.folders]:
        problem = f"{absent[0]}: --replay needs the episodes of {counted(len(absent), 'artifact')}"
        remedy = "`turncredit pull` restores them from a snapshot. Or audit a run of your own."
        return Regraded(0, 0, [Failure(f"{problem} like this, which are not here", remedy)])

    cases: dict[tuple[str, Episode], list[tuple[str, Scores]]] = defaultdict(list)
    logs = [path for path in paths if evidence.records[path]["stage"] == "logs"]
    replayed = [_replay_logs(evidence, path) for path in logs]
    for path in (path for path in paths if path not in logs):
        record = evidence.records[path]
        sampled = evidence.records.get(record["inputs"].get("batch", path))
        if sampled is None or sampled["inputs"]["benchmark"] not in evidence.folders:
            problem = f"{path}: --replay needs its benchmark, which is not here"
            remedy = "`snakemake --cores 1 benchmarks`, with the run's --config, fetches it."
            return Regraded(0, 0, [Failure(problem, remedy)])
        source = _task_source(sampled)
        for episode in read_episodes(Path(path, EPISODES_FILE)):
            if task_id in (None, episode.task_id):
                where = (
                    f"{path}/{EPISODES_FILE}: task {episode.task_id}, replicate {episode.replicate}"
                )
                cases[source, _conduct(episode)].append((where, scores_of(episode)))

    remedy = "Read the episode with `turncredit episode`, and compare the code with its commit."
    failures = [
        Failure(f"{where}: {_disagreement(stored, official)}", remedy)
        for official, alike in zip(_grade_all(list(cases)), cases.values(), strict=True)
        for where, stored in alike
        if stored != official
    ]
    own = Regraded(sum(map(len, cases.values())), len(cases), failures)
    return sum(replayed, own)


def _replay_logs(evidence: Evidence, path: str) -> Regraded:
    record, remedy = (
        evidence.records[path],
        "--replay needs the logs as they were, and their wheels.",
    )
    is_public = "committed" in record["settings"]
    if is_public and read_pool(Path(path, MEASURES_FILE)).route == COMMITTED:
        return Regraded(0, 0, [])  # the run read no log
    if not evidence.folders.keys() >= set(record["inputs"].values()):
        return Regraded(0, 0, [Failure(f"{path}: its benchmarks are not here", remedy)])
    try:
        benchmarks = {name: Path(folder) for name, folder in record["inputs"].items()}
        if not is_public:
            measures = survey_of(SurveySettings(**record["settings"]), benchmarks).measures
        elif pool := measured(PublicLogSettings(**record["settings"]), benchmarks.__getitem__):
            measures = pool.measures
        else:
            raise InputError(f"{path}: its logs are not here")
    except InputError as error:
        return Regraded(0, 0, [Failure(str(error), remedy)])
    stored = read_measures(Path(path, MEASURES_FILE))
    if format_of(Path(path, MEASURES_FILE)) in ("measures/2", "measures/3"):
        # These lack gold's writes, and their first errors follow earlier rules.
        measures, stored = (
            [replace(episode, first_error=None, gold_writes=None) for episode in episodes]
            for episodes in (measures, stored)
        )
    problem = f"{path}/{MEASURES_FILE}: its logs now give other measures"
    same = measures == stored
    failures = [] if same else [Failure(problem, "Compare the code with its commit.")]
    return Regraded(len(measures), len(measures), failures)


def _conduct(episode: Episode) -> Episode:
    """What was said and done, without the tokens or the stored scores."""
    turns = tuple(
        Turn(turn.calls, 0.0, "", speech=turn.speech, parse_error=turn.parse_error and "malformed")
        for turn in episode.turns
    )
    return Episode(
        episode.task_id, 0, 0, turns, episode.stop, False, False, 0, 0, True, episode.user_calls
    )


def _disagreement(stored: Scores, official: Scores | ReplayError) -> str:
    if isinstance(official, ReplayError):
        return f"a tool now gives another result ({official})"
    return f"stored as {stored}, but grades as {official}"


def _grade_all(cases: Sequence[tuple[str, Episode]]) -> Iterator[Scores | ReplayError]:
    console = Console(stderr=True)
    processes = max(1, min(os.cpu_count() or 1, len(cases) // _CASES_TO_REPAY_A_PROCESS))
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        try:
            grades, quiet = pool.map(_grade, cases), not console.is_terminal
            yield from track(
                grades, "Replaying", len(cases), console=console, transient=True, disable=quiet
            )
        finally:
            pool.shutdown(cancel_futures=True)


def _task_source(record: Record) -> str:
    """The benchmark and the settings that fix an artifact's tasks, as text that can key a cache."""
    told = record["settings"]
    tasks = {"tasks": told["tasks"]} if "tasks" in told else RequestBatch(**told).model_dump()
    return json.dumps([record["inputs"]["benchmark"], tasks])


def _grade(case: tuple[str, Episode]) -> Scores | ReplayError:
    source, episode = case
    try:
        return _grader(source)(episode)
    except ReplayError as error:
        return error


@cache
def _grader(source: str) -> Grader:
    path, told = json.loads(source)
    folder, batch = Path(path), None if "tasks" in told else RequestBatch(**told)
    tasks = TaskSource(benchmark=batch.benchmark) if batch else TaskSource(**told["tasks"])
    requests = batch.generate(folder) if batch else []
    grader: Grader
    if verifier := spec_of(tasks.benchmark).verifier:
        grader = import_module(verifier).grader(folder, tasks, requests)
    elif batch:
        begin = {r.id: open_world(batch.benchmark, folder).environments(r) for r in requests}
        grader = partial(_replayed, lambda task: begin[task]())
    else:
        grader = partial(_replayed, open_benchmark(folder, tasks).environment)
    # Each grade builds two databases, and the default threshold would sweep them again and again.
    gc.freeze()
    gc.set_threshold(1_000_000)
    return grader


def _replayed(begin: Callable[[str], Environment], episode: Episode) -> Scores:
    return replay_episode(begin(episode.task_id), episode)
