"""Replay the reference trajectory of each of the benchmark's own tasks, one call a turn."""

from pathlib import Path

from turncredit.benchmarks.replay import replay
from turncredit.benchmarks.tau2.domain import Domain
from turncredit.benchmarks.tau2.environment import Goal, Tau2Environment
from turncredit.episodes.storage import EPISODES_FILE, write_episodes
from turncredit.stages.recipe import Recipe


def make(recipe: Recipe, out: Path) -> None:
    domain = Domain(recipe.inputs["benchmark"], recipe.settings["domain"])
    episodes = [
        replay(Tau2Environment(Goal(domain, task)), task.id, [[a] for a in task.gold_actions])
        for task in domain.tasks()
    ]
    write_episodes(episodes, out / EPISODES_FILE)
