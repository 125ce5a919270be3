"""Measure episodes: their k and C, and their first errors against the benchmark's references."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path

from turncredit.benchmarks.catalogue import TaskSource, open_benchmark
from turncredit.benchmarks.compact import DONE, RequestBatch, open_world
from turncredit.benchmarks.interface import Benchmark, Step
from turncredit.benchmarks.transcript import replay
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
    tasks: TaskSource


class DensitySettings(Section):
    k_counts_writes: bool


def references(settings: ReferenceSettings, context: StageContext, out: Path) -> None:
    """Replay the reference trajectory of each of a benchmark's own tasks, one call a turn."""
    benchmark = open_benchmark(context.inputs["benchmark"], settings.tasks)
    episodes = [_reference(benchmark, task) for task in benchmark.task_facts()]
    write_episodes(episodes, out / EPISODES_FILE)


def density(settings: DensitySettings, context: StageContext, out: Path) -> None:
    """k and C of every episode in the inputs."""
    write_measures(measure_episodes(context.inputs, settings.k_counts_writes), out / MEASURES_FILE)


def first_errors(settings: ReferenceSettings, context: StageContext, out: Path) -> None:
    """A base policy's evaluation episodes without their tokens, and each failure's first error."""
    benchmark, episodes = (
        open_benchmark(context.inputs["benchmark"], settings.tasks),
        _read(context),
    )
    write_episodes(list(map(_without_tokens, episodes)), out / BASE_EPISODES_FILE)
    reference = cache(partial(_reference, benchmark))
    failures = [
        _name_of(episode) | asdict(first_error(episode, reference(episode.task_id)))
        for episode in episodes
        if not episode.success
    ]
    (out / FIRST_ERRORS_FILE).write_bytes(to_json({"failures": failures}, FIRST_ERRORS_FORMAT))


def first_mistakes(settings: RequestBatch, context: StageContext, out: Path) -> None:
    """The mechanism of the first mistake in each failure on generated requests."""
    world = open_world(settings.benchmark, folder := context.inputs["benchmark"])
    references = {}
    for request in settings.generate(folder):
        steps = [
            step
            for gold in world.gold_turns(request)
            for step in (*(Step([action]) for action in gold), Step(speech=DONE))
        ]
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
    """In the order of the folders' names."""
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
