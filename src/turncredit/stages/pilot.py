"""Summarise the pilot seeds."""

from pathlib import Path

from turncredit.report.pilot import pilot_table
from turncredit.report.results import gather
from turncredit.stages.recipe import Recipe


def make(recipe: Recipe, out: Path) -> None:
    text = pilot_table(recipe.settings, gather(recipe.settings, recipe.inputs))
    (out / "pilot.csv").write_bytes(text.encode())
