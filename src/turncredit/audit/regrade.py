"""Grade stored episodes again with the benchmark's official verifier, for `audit --replay`."""

import gc
import json
import multiprocessing
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path

from rich.console import Console
from rich.progress import track

from turncredit.audit.evidence import Evidence
from turncredit.audit.stored_run import Failure
from turncredit.benchmarks.catalogue import TaskSource, open_benchmark, spec_of
from turncredit.benchmarks.compact import RequestBatch, open_world
from turncredit.benchmarks.transcript import Grader, ReplayError, Scores, replay_episode, scores_of
from turncredit.density.storage import MEASURES_FILE, read_measures
from turncredit.episodes.record import Episode, Turn
from turncredit.episodes.storage import EPISODES_FILE, read_episodes
from turncredit.errors import InputError
from turncredit.formats import format_of
from turncredit.results.log_pool import read_pool
from turncredit.stages.logs import SurveySettings, survey_of
from turncredit.stages.public_logs import COMMITTED, PublicLogSettings, measured
from turncredit.store.inventory import holds_episodes

_CASES_TO_REPAY_A_PROCESS = 20
_Case = tuple[str, Episode]  # the source of the tasks, as JSON, and what the agent did


def regrade(evidence: Evidence, paths: Iterable[str], task_id: str | None) -> dict[str, int]:
    """Grade the episodes behind these cached outputs again, with the benchmark's own verifier.

    With `task_id`, only that task's episodes are graded.

    Adds each disagreement to the evidence's failures. Returns the number of `episodes`, and of
    `distinct` ones, since episodes that did the same on the same task are graded once.
    """
    cases: dict[_Case, list[tuple[str, Scores]]] = defaultdict(list)
    logged = 0
    for path in dict.fromkeys(_episode_sources(evidence, paths)):
        _require_whole(evidence, [path])
        record = evidence.records[path]
        if record["stage"] == "logs":
            logged += _replay_logs(evidence, path)
            continue
        sampling = evidence.run.record_of(record["inputs"].get("batch", path))
        benchmark, settings = sampling["inputs"]["benchmark"], sampling["settings"]
        _require_whole(evidence, [benchmark])
        tasks = settings.get("tasks") or RequestBatch(**settings).model_dump()
        source = json.dumps([benchmark, "tasks" in settings, tasks])
        for episode in read_episodes(Path(path, EPISODES_FILE)):
            if task_id in (None, episode.task_id):
                name = f"task {episode.task_id}, replicate {episode.replicate}"
                where = f"{path}/{EPISODES_FILE}: {name}"
                cases[source, _conduct(episode)].append((where, scores_of(episode)))
    remedy = "Read the episode with `turncredit episode`, and compare the code with its commit."
    evidence.failures += [
        Failure(f"{where}: stored as {stored}, but grades as {official!r}", remedy)
        for official, alike in zip(_grade_all(list(cases)), cases.values(), strict=True)
        for where, stored in alike
        if stored != official
    ]
    return {"episodes": logged + sum(map(len, cases.values())), "distinct": logged + len(cases)}


def _episode_sources(evidence: Evidence, paths: Iterable[str]) -> Iterator[str]:
    """Yield each of these output folders if it holds episodes, or else its inputs that do."""
    for path in paths:
        record = evidence.records.get(path)
        if holds_episodes(path) or (record and record["stage"] == "logs"):
            yield path
        elif record:
            yield from _episode_sources(evidence, record["inputs"].values())


def _require_whole(evidence: Evidence, paths: Iterable[str]) -> None:
    if absent := [path for path in paths if not evidence.is_whole(path)]:
        raise Failure(
            f"{absent[0]}: --replay needs the episodes and their benchmarks, and this is not here",
            "`turncredit pull` restores them from a snapshot, and `snakemake --cores 1 benchmarks` "
            "fetches the benchmarks. Or audit a run of your own.",
        )


def _replay_logs(evidence: Evidence, path: str) -> int:
    """Recompute a cached analysis of agent logs from the log files, to check the stored numbers.

    `path` is the analysis's folder. A mismatch is added to `evidence.failures`. Returns how many
    episodes were checked.
    """
    settings, inputs = evidence.records[path]["settings"], evidence.records[path]["inputs"]
    file, is_public = Path(path, MEASURES_FILE), "committed" in settings
    if is_public and read_pool(file).route == COMMITTED:
        return 0  # the run read no log
    _require_whole(evidence, inputs.values())
    benchmarks = {name: Path(folder) for name, folder in inputs.items()}
    try:
        if not is_public:
            measures = survey_of(SurveySettings(**settings), benchmarks).measures
        elif pool := measured(PublicLogSettings(**settings), benchmarks.__getitem__):
            measures = pool.measures
        else:
            raise InputError(f"{path}: its logs are not here")
    except InputError as error:
        raise Failure(str(error), "--replay needs the logs as they were.") from error
    stored = read_measures(file)
    if format_of(file) in ("measures/2", "measures/3"):
        # These lack gold's writes, and their first errors follow earlier rules.
        measures = [replace(episode, first_error=None, gold_writes=None) for episode in measures]
        stored = [replace(episode, first_error=None) for episode in stored]
    if measures != stored:
        problem = f"{file}: its logs now give other measures"
        evidence.failures.append(Failure(problem, "Compare the code with its commit."))
    return len(measures)


def _conduct(episode: Episode) -> Episode:
    """Reduce an episode to what was said and done, without its tokens or its stored scores."""
    turns = tuple(
        Turn(turn.calls, 0.0, "", speech=turn.speech, parse_error=turn.parse_error and "malformed")
        for turn in episode.turns
    )
    return Episode(
        episode.task_id, 0, 0, turns, episode.stop, False, False, 0, 0, True, episode.user_calls
    )


def _grade_all(cases: Sequence[_Case]) -> Iterator[Scores | ReplayError]:
    console = Console(stderr=True)
    processes = max(1, min(os.cpu_count() or 1, len(cases) // _CASES_TO_REPAY_A_PROCESS))
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        grades, quiet = pool.map(_grade, cases), not console.is_terminal
        yield from track(
            grades, "Replaying", len(cases), console=console, transient=True, disable=quiet
        )


def _grade(case: _Case) -> Scores | ReplayError:
    source, episode = case
    try:
        return _grader(source)(episode)
    except ReplayError as error:
        return error


@cache
def _grader(source: str) -> Grader:
    # Each grade builds two databases, and the default threshold would sweep them again and again.
    gc.set_threshold(1_000_000)
    path, has_own_tasks, settings = json.loads(source)
    folder, batch = Path(path), None if has_own_tasks else RequestBatch(**settings)
    tasks = TaskSource(benchmark=batch.benchmark) if batch else TaskSource(**settings)
    requests = batch.generate(folder) if batch else []
    if verifier := spec_of(tasks.benchmark).verifier:
        official: Grader = import_module(verifier).grader(folder, tasks, requests)
        return official
    if batch:
        starts = {r.id: open_world(batch.benchmark, folder).environments(r) for r in requests}
        return lambda episode: replay_episode(starts[episode.task_id](), episode)
    benchmark = open_benchmark(folder, tasks)
    return lambda episode: replay_episode(benchmark.environment(episode.task_id), episode)
