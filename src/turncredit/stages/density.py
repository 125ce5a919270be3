"""k and C of every episode in the inputs."""

from pathlib import Path

from turncredit.density.measures import measure
from turncredit.density.storage import MEASURES_FILE, write_measures
from turncredit.episodes.storage import EPISODES_FILE, read_episodes
from turncredit.stages.recipe import Recipe


def make(recipe: Recipe, out: Path) -> None:
    measures = [
        measure(episode)
        for _, folder in sorted(recipe.inputs.items())
        for episode in read_episodes(folder / EPISODES_FILE)
    ]
    write_measures(measures, out / MEASURES_FILE)
