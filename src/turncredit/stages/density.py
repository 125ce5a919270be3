"""k and C of every episode in the inputs."""

from collections.abc import Mapping
from pathlib import Path

from turncredit.density.measures import Measures, measure
from turncredit.density.storage import MEASURES_FILE, write_measures
from turncredit.episodes.storage import EPISODES_FILE, read_episodes
from turncredit.stages.recipe import Recipe


def make(recipe: Recipe, out: Path) -> None:
    write_measures(measure_episodes(recipe.inputs, **recipe.settings), out / MEASURES_FILE)


def measure_episodes(folders: Mapping[str, Path], k_counts_writes: bool) -> list[Measures]:
    return [
        measure(episode, k_counts_writes)
        for _, folder in sorted(folders.items())
        for episode in read_episodes(folder / EPISODES_FILE)
    ]
