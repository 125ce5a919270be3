"""Replay the reference trajectory of each of a benchmark's own tasks, one call a turn."""

from pathlib import Path

from turncredit.benchmarks.catalogue import open_benchmark
from turncredit.benchmarks.replay import replay
from turncredit.episodes.storage import EPISODES_FILE, write_episodes
from turncredit.stages.recipe import Recipe


def make(recipe: Recipe, out: Path) -> None:
    benchmark = open_benchmark(recipe.inputs["benchmark"], recipe.settings["tasks"])
    episodes = [
        replay(benchmark.environment(task_id), task_id, benchmark.reference(task_id))
        for task_id in benchmark.task_facts()
    ]
    write_episodes(episodes, out / EPISODES_FILE)
