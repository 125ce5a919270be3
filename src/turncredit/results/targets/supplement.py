"""Make the secondary tables, such as the toy task's, which the main Table 2 does not need."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from turncredit.results import listings
from turncredit.results.boundary import CROSSOVER_COLUMNS, POINT_COLUMNS, Condition
from turncredit.results.claims import COLUMNS, Analysis, ClaimTable, claim_provenance
from turncredit.results.csv_file import Cells, csv_text
from turncredit.results.densities import census_table, density_provenance, density_sources
from turncredit.results.estimate_row import EstimateRow, table_text
from turncredit.results.experiment import Run, Tables
from turncredit.results.sweeps import SWEEP_FILE, read_sweep
from turncredit.results.target import Provenance, Target, provenance_in_columns
from turncredit.settings.claims import ContrastRow, PaperValue
from turncredit.settings.study import LogSettings, Study
from turncredit.settings.synthetic import Sweep

_FIXED = ("table3", "table5", "table7", "means", "noise", "synthetic", "crossover")


class SupplementSettings(Analysis):
    """The settings for making the secondary tables, which the main Table 2 does not need."""

    references: list[str]
    logs: list[tuple[str, LogSettings]]
    tables: list[tuple[str, list[tuple[str, ContrastRow]]]]
    synthetic: list[tuple[str, Sweep]]
    crossovers: dict[str, PaperValue]


def _files(study: Study) -> list[str]:
    return [f"{name}.csv" for name in (*_FIXED, *study.claims.tables)]


def _tables(run: Run[SupplementSettings]) -> Tables:
    settings, experiments = run.settings, run.experiments

    def of_conditions(rows: Callable[[Condition], Iterator[EstimateRow]]) -> Iterator[EstimateRow]:
        for name, sweep in settings.synthetic:
            points = read_sweep(run.inputs[f"synthetic/{name}"] / SWEEP_FILE)
            paper = settings.crossovers.get(name.partition("/")[2], PaperValue())
            yield from rows(Condition(name, sweep, points, settings, paper))

    def census() -> str:
        sources = density_sources(run, settings.statistics, settings.references, settings.logs)
        return census_table(sources.values(), settings.scale)

    def contrasts(rows: Sequence[tuple[str, ContrastRow]]) -> str:
        return table_text(
            ClaimTable(settings, experiments, only=run.only).rows(dict(rows)), COLUMNS
        )

    noise = list(listings.noise_rows(experiments, run.inputs))
    first = next(iter(experiments.values()))
    return {
        "table3.csv": census,
        "table5.csv": lambda: csv_text(listings.configuration(experiments)),
        "table7.csv": lambda: csv_text(listings.seed_scores(first, ["success"])),
        "means.csv": lambda: csv_text(r for e in experiments.values() for r in listings.means(e)),
        "noise.csv": lambda: table_text(noise, listings.NOISE_COLUMNS),
        "synthetic.csv": lambda: table_text(of_conditions(Condition.point_rows), POINT_COLUMNS),
        "crossover.csv": lambda: table_text(
            of_conditions(Condition.crossover_rows), CROSSOVER_COLUMNS
        ),
        **{f"{name}.csv": partial(contrasts, rows) for name, rows in settings.tables},
    }


def _provenance(table: str, cells: Cells, settings: SupplementSettings) -> Provenance:
    if claims := dict(settings.tables).get(table):
        return claim_provenance(cells, dict(claims)[cells["id"]], settings)
    match table:
        case "table5":
            return Provenance("a setting of this run, beside the paper's")
        case "table3" if cells["evidence"] == "quoted":
            return Provenance("none: the row is quoted from the paper")
        case "table3":
            return density_provenance(cells)
        case "synthetic" | "crossover":
            statistic = f"{cells['quantity']}, over {cells['seeds']} seeds"
            return Provenance(statistic, density=cells["source"])
    return provenance_in_columns(table, cells, settings)


TARGET = Target(SupplementSettings, _files, _tables, provenance=_provenance)
