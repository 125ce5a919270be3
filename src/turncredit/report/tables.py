"""Every table of a run, as the text of its file."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import TypeAdapter

from turncredit.density.measures import Measures
from turncredit.density.summary import Density, summarise_density
from turncredit.report import listings
from turncredit.report.csv_file import csv_text
from turncredit.report.results import Results
from turncredit.report.table2 import COLUMNS, REFERENCE_POLICY, Table2
from turncredit.seeding import generator_for
from turncredit.settings.claims import Row


def run_tables(
    settings: Mapping[str, Any],
    experiments: Mapping[str, Results],
    measures: Mapping[str, Sequence[Measures]],
) -> dict[str, str]:
    """`measures` has `density/references/<benchmark>` and `density/rollouts/<experiment>`."""
    draws, seed = settings["statistics"]["bootstrap_draws"], settings["statistics"]["seed"]

    def density(name: str) -> Density:
        return summarise_density(measures[f"density/{name}"], draws, generator_for("density", seed))

    first_users: dict[str, Results] = {}  # of each benchmark
    for results in experiments.values():
        first_users.setdefault(results.benchmark, results)
    table2 = Table2(
        scale=settings["scale"],
        results=experiments,
        reference_density={name: density(f"references/{name}") for name in first_users},
        rollout_density={name: density(f"rollouts/{name}") for name in experiments},
        paper_settings=settings["paper_settings"],
        margins=settings["margins"],
        bootstrap_draws=draws,
        bootstrap_seed=seed,
    )
    parse_rows = TypeAdapter(dict[str, Row]).validate_python
    families = [table2.family(parse_rows(dict(settings[key]))) for key in ("rows", "further_rows")]

    first = next(iter(experiments.values()))
    densities = []
    for benchmark, results in first_users.items():
        origin = results.origin | {"policy": REFERENCE_POLICY, "benchmark": benchmark}
        densities += list(listings.density_rows(table2.reference_density[benchmark], origin))
    runs, task_scores = [], {}
    for name, results in experiments.items():
        origin = results.origin | {"benchmark": results.benchmark}
        densities += listings.density_rows(table2.rollout_density[name], origin)
        runs += list(listings.training_runs(results))
        task_scores[f"task_scores_{name}.csv"] = csv_text(list(listings.task_scores(results)))
    return {
        "table1.csv": csv_text(list(listings.seed_scores(first))),
        "table2.csv": csv_text([row for family in families for row in family], COLUMNS),
        "training.csv": csv_text(runs),
        "density.csv": csv_text(densities),
        **task_scores,
    }
