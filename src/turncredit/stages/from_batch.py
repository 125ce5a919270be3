"""One policy's part of a common batch, in the place where every engine's evaluations lie."""

import shutil
from pathlib import Path

from turncredit.episodes.storage import EPISODES_FILE
from turncredit.stages.recipe import Recipe


def make(recipe: Recipe, out: Path) -> None:
    source = recipe.inputs["batch"] / f"{recipe.settings['policy']}.parquet"
    shutil.copyfile(source, out / EPISODES_FILE)
