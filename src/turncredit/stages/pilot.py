"""Summarise the pilot seeds."""

from pathlib import Path

from turncredit.report.csv_file import write_csv
from turncredit.report.pilot import pilot_rows
from turncredit.report.results import gather
from turncredit.stages.recipe import Recipe


def make(recipe: Recipe, out: Path) -> None:
    experiments = gather(recipe.settings, recipe.inputs).values()
    rows = [
        row for results in experiments for row in pilot_rows(results, recipe.settings["negated"])
    ]
    write_csv(rows, out / "pilot.csv")
