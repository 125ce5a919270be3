"""Run the statistics and write the tables."""

from pathlib import Path

from pydantic import TypeAdapter

from turncredit.density.storage import MEASURES_FILE, read_measures
from turncredit.density.summary import Density, summarise_density
from turncredit.report import listings
from turncredit.report.csv_file import write_csv
from turncredit.report.results import gather
from turncredit.report.table2 import COLUMNS, REFERENCE_POLICY, Table2
from turncredit.seeding import generator_for
from turncredit.settings.claims import Row
from turncredit.stages.recipe import Recipe


def make(recipe: Recipe, out: Path) -> None:
    settings = recipe.settings
    draws, seed = settings["statistics"]["bootstrap_draws"], settings["statistics"]["seed"]
    experiments = gather(settings, recipe.inputs)

    def density(name: str) -> Density:
        measures = read_measures(recipe.inputs[f"density/{name}"] / MEASURES_FILE)
        return summarise_density(measures, draws, generator_for("density", seed))

    table2 = Table2(
        scale=settings["scale"],
        results=experiments,
        reference_density=density("references"),
        rollout_density={name: density(f"rollouts/{name}") for name in experiments},
        paper_settings=settings["paper_settings"],
        margins=settings["margins"],
        bootstrap_draws=draws,
        bootstrap_seed=seed,
    )
    parse_rows = TypeAdapter(dict[str, Row]).validate_python
    families = [table2.family(parse_rows(dict(settings[key]))) for key in ("rows", "further_rows")]
    write_csv([row for family in families for row in family], out / "table2.csv", COLUMNS)

    first = next(iter(experiments.values()))
    write_csv(list(listings.seed_scores(first)), out / "table1.csv")
    for name, results in experiments.items():
        write_csv(list(listings.task_scores(results)), out / f"task_scores_{name}.csv")
    runs = [row for results in experiments.values() for row in listings.training_runs(results)]
    write_csv(runs, out / "training.csv")

    references = first.origin | {"policy": REFERENCE_POLICY}
    densities = list(listings.density_rows(table2.reference_density, references))
    for name, results in experiments.items():
        densities += listings.density_rows(table2.rollout_density[name], results.origin)
    write_csv(densities, out / "density.csv")
