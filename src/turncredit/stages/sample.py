"""Sample one seed's episodes from one policy: the training rollouts, a screen or an evaluation."""

from pathlib import Path

from turncredit.episodes.storage import EPISODES_FILE, write_episodes
from turncredit.stages.recipe import Recipe
from turncredit.stages.sampling.batch import sample_batch


def make(recipe: Recipe, out: Path) -> None:
    (episodes,) = sample_batch(recipe, {"policy": recipe.inputs.get("adapter")}).values()
    write_episodes(episodes, out / EPISODES_FILE)
