"""The stages that measure episodes: their k and C, and where a failed one first went wrong.

k counts the turns that the verifier's score responds to, and C the episode's tool calls.
"""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path

from turncredit.benchmarks.catalogue import TaskSource, open_benchmark
from turncredit.benchmarks.compact import DONE, RequestBatch, open_world
from turncredit.benchmarks.interface import Benchmark
from turncredit.benchmarks.transcript import gold_steps, replay
from turncredit.density.measures import Measures, measure
from turncredit.density.storage import MEASURES_FILE, write_measures
from turncredit.episodes.first_error import (
    BASE_EPISODES_FILE,
    FIRST_ERRORS_FILE,
    FIRST_ERRORS_FORMAT,
    first_error,
)
from turncredit.episodes.mistakes import MISTAKES_FILE, MISTAKES_FORMAT, first_mistake
from turncredit.episodes.record import Episode
from turncredit.episodes.storage import EPISODES_FILE, read_episodes, write_episodes
from turncredit.formats import to_json
from turncredit.section import Section
from turncredit.stages.context import StageContext


class ReferenceSettings(Section):
    """The settings of a stage that replays a benchmark's own solutions to its tasks."""

    tasks: TaskSource
    """The benchmark, and which categories of its tasks."""


class DensitySettings(Section):
    """The settings for counting how many of an episode's turns earn credit from the verifier."""

    k_counts_writes: bool
    """Whether to count the turns that change state, as on BFCL, or those that raise the score."""


def references(settings: ReferenceSettings, context: StageContext, out: Path) -> None:
    """Replay the benchmark's own solution to each of its tasks, with one call in each turn.

    Reads `benchmark`.
    Writes `episodes.parquet`, with an episode for each task.
    """
    benchmark = open_benchmark(context.inputs["benchmark"], settings.tasks)
    episodes = [_reference(benchmark, task) for task in benchmark.task_facts()]
    write_episodes(episodes, out / EPISODES_FILE)


def density(settings: DensitySettings, context: StageContext, out: Path) -> None:
    """Count each episode's turns that earn credit from the verifier (k), and its tool calls (C).

    The ratio k / C says how dense the reward signal is.
    Reads `episodes.parquet` in every input folder, whatever its name.
    Writes `measures.parquet`, with a row for each episode.
    """
    write_measures(measure_episodes(context.inputs, settings.k_counts_writes), out / MEASURES_FILE)


def first_errors(settings: ReferenceSettings, context: StageContext, out: Path) -> None:
    """Find where each failed episode first departed from its task's reference solution.

    Reads the input folder `benchmark`. Every other input holds the base policy's evaluation
    episodes for one seed.
    Writes `first_errors.json`, and the episodes without their tokens as `base_episodes.parquet`.
    """
    benchmark = open_benchmark(context.inputs["benchmark"], settings.tasks)
    episodes = _read(context)
    write_episodes(list(map(_without_tokens, episodes)), out / BASE_EPISODES_FILE)
    reference = cache(partial(_reference, benchmark))
    failures = [
        _name_of(episode) | asdict(first_error(episode, reference(episode.task_id)))
        for episode in episodes
        if not episode.success
    ]
    (out / FIRST_ERRORS_FILE).write_bytes(to_json({"failures": failures}, FIRST_ERRORS_FORMAT))


def first_mistakes(settings: RequestBatch, context: StageContext, out: Path) -> None:
    """Classify the first mistake, such as a skipped look-up, in a tiny model's failed episodes.

    Reads the input folder `benchmark`. Every other input holds evaluation episodes on the tasks
    that `settings` generate, which are compared with those tasks' reference solutions.
    Writes `mistakes.json`, with the kind of mistake for each failure.
    """
    folder = context.inputs["benchmark"]
    world = open_world(settings.benchmark, folder)
    references = {}
    for request in settings.generate(folder):
        steps = gold_steps(world.gold_turns(request), DONE)
        references[request.id] = replay(world.environments(request)(), request.id, steps)
    failures = [
        _name_of(episode)
        | {"mechanism": first_mistake(episode, references[episode.task_id], world.writes)}
        for episode in _read(context)
        if not episode.success
    ]
    (out / MISTAKES_FILE).write_bytes(to_json({"failures": failures}, MISTAKES_FORMAT))


def _read(context: StageContext) -> list[Episode]:
    folders = (folder for name, folder in context.inputs.items() if name != "benchmark")
    episodes = (e for folder in folders for e in read_episodes(folder / EPISODES_FILE))
    return sorted(episodes, key=lambda episode: episode.seed)


def _name_of(episode: Episode) -> dict[str, object]:
    return {"seed": episode.seed, "task": episode.task_id, "replicate": episode.replicate}


def measure_episodes(folders: Mapping[str, Path], k_counts_writes: bool) -> list[Measures]:
    """Count, for every episode in these folders, its tool calls and its turns that made progress.

    Those are the turns that raised the verifier's score or, with `k_counts_writes`, that called a
    state-changing tool. The folders are read in the order of their names.
    """
    return [
        measure(episode, k_counts_writes)
        for _, folder in sorted(folders.items())
        for episode in read_episodes(folder / EPISODES_FILE)
    ]


def _reference(benchmark: Benchmark, task: str) -> Episode:
    return replay(benchmark.environment(task), task, benchmark.reference(task))


def _without_tokens(episode: Episode) -> Episode:
    turns = (replace(turn, context_ids=(), sampled_ids=(), logprobs=()) for turn in episode.turns)
    return replace(episode, turns=tuple(turns))
