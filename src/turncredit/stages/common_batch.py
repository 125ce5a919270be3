"""Evaluate a seed's base and arms in one batch. On vLLM, two batches are not comparable."""

from pathlib import Path

from turncredit.episodes.storage import write_episodes
from turncredit.stages.recipe import Recipe
from turncredit.stages.sampling.batch import sample_batch


def make(recipe: Recipe, out: Path) -> None:
    adapters = {name: recipe.inputs.get(f"adapter/{name}") for name in recipe.settings["policies"]}
    for name, episodes in sample_batch(recipe, adapters).items():
        write_episodes(episodes, out / f"{name}.parquet")
