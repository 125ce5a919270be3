"""Run the statistics and write the tables."""

from pathlib import Path

from turncredit.density.storage import MEASURES_FILE, read_measures
from turncredit.report.results import gather
from turncredit.report.tables import run_tables
from turncredit.stages.recipe import Recipe


def make(recipe: Recipe, out: Path) -> None:
    measures = {
        name: read_measures(folder / MEASURES_FILE)
        for name, folder in recipe.inputs.items()
        if name.startswith("density/")
    }
    experiments = gather(recipe.settings, recipe.inputs)
    for name, text in run_tables(recipe.settings, experiments, measures).items():
        (out / name).write_bytes(text.encode())
