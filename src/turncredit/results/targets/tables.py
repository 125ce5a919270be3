"""Make Table 2, our test of the paper's eight predictions, and the tables built with it."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path

from pydantic import Field

from turncredit.episodes.first_error import BASE_EPISODES_FILE
from turncredit.results import base_policy, listings, table2_views
from turncredit.results.beyond import estimates
from turncredit.results.claims import COLUMNS, Analysis, Claim, ClaimTable, claim_provenance
from turncredit.results.csv_file import Cells, Row, csv_text, parse_rows, read_table
from turncredit.results.densities import (
    chain_table,
    density_provenance,
    density_sources,
    density_table,
)
from turncredit.results.experiment import Results, Run, Tables
from turncredit.results.mistakes import mistake_rows
from turncredit.results.predictions import notes_on, predictions_in
from turncredit.results.render import Table, print_tables
from turncredit.results.rows import DETAILS, SHORT_TABLE
from turncredit.results.target import Provenance, Target, provenance_in_columns, seeds_behind
from turncredit.results.terminal import plain_console
from turncredit.settings.evaluations import BASE, GREEDY
from turncredit.settings.study import LogSettings, Study
from turncredit.store.inventory import record_copy
from turncredit.store.record import read_record
from turncredit.user_code import is_user_file

_BASE_POLICY = ("base_policy.csv", "first_errors.csv", BASE_EPISODES_FILE)  # if it is fine-tuned
_VIEWS = ("table2.md", "table2.tex", "table2.png")


class TableSettings(Analysis):
    """The settings for making Table 2, our test of the paper's predictions, and its companions."""

    references: list[str] | None = None  # the benchmarks whose gold trajectories are measured
    logs: list[tuple[str, LogSettings]] = Field([])
    rows: list[tuple[str, Claim]]
    further_rows: list[tuple[str, Claim]]


def _files(study: Study) -> list[str]:
    names = ["table1", "table2", "table2_details", "table6", "training", "density"]
    if any(experiment.warm_starts for experiment in study.main_experiments.values()):
        names.append("bases")
    if any(experiment.mix for experiment in study.main_experiments.values()):
        names.append("mistakes")
    names += (f"task_scores_{name}" for name in study.main_experiments)
    files = [*(f"{name}.csv" for name in names), *_VIEWS]
    return [*files, *_BASE_POLICY] if study.fine_tuned else files


def _tables(run: Run[TableSettings]) -> Tables:
    settings, experiments = run.settings, list(run.experiments.values())
    statistics, claims = settings.statistics, dict(settings.rows)
    sources = cache(partial(density_sources, run, statistics, settings.references, settings.logs))

    @cache
    def details() -> str:
        table = ClaimTable(settings, run.experiments, sources(), run.only)
        sections = {
            "rows": table.rows(claims),
            "further_rows": table.rows(dict(settings.further_rows)),
            "logs": list(table.log_rows(claims)),
        }
        rows = [r.cells(COLUMNS) | {"section": name} for name in sections for r in sections[name]]
        return csv_text(rows, COLUMNS)

    def listed(rows: Callable[[Results], Iterable[Row]], *chosen: Results) -> Callable[[], str]:
        return lambda: csv_text(row for results in chosen for row in rows(results))

    def mistakes(results: Results) -> Iterable[Row]:
        return mistake_rows(results, run.inputs[f"mistakes/{results.name}"])

    tables: Tables = {
        "table1.csv": listed(listings.seed_scores, experiments[0]),
        SHORT_TABLE: lambda: table2_views.short_table(parse_rows(details())),
        DETAILS: details,
        "table6.csv": lambda: chain_table(sources().values(), settings.scale),
        "training.csv": listed(listings.training_runs, *experiments),
        "density.csv": lambda: density_table(sources().values(), settings.scale),
    }
    for results in experiments:
        tables[f"task_scores_{results.name}.csv"] = listed(listings.task_scores, results)
    if any(results.warm_starts for results in experiments):
        tables["bases.csv"] = listed(listings.bases, *experiments)
    if mixed := [results for results in experiments if f"mistakes/{results.name}" in run.inputs]:
        tables["mistakes.csv"] = listed(mistakes, *mixed)
    if errors := run.inputs.get("first_errors"):
        base = next(r for r in experiments if r.is_fine_tuned and ("success", GREEDY) in r.scores)
        tables["base_policy.csv"] = partial(base_policy.summary, base, errors, statistics)
        tables["first_errors.csv"] = partial(base_policy.listing, base, errors)
    return tables


def write_views(settings: TableSettings, folder: Path) -> None:
    """Write Table 2 as Markdown, LaTeX and PNG into `folder`, from table2_details.csv there."""
    details = read_table(folder / DETAILS)
    predictions, note = list(predictions_in(details)), _note(details, settings)
    markdown, latex, picture = (folder / name for name in _VIEWS)
    markdown.write_bytes(table2_views.markdown(predictions, note).encode())
    latex.write_bytes(table2_views.latex(predictions, note).encode())
    picture.write_bytes(table2_views.picture(predictions, note))


def _note(details: list[Cells], settings: TableSettings) -> str:
    return " ".join([f"Scale {settings.scale}.", *notes_on(details, settings.experiments)])


def _finish(run: Run[TableSettings], out: Path) -> None:
    write_views(run.settings, out)
    if errors := run.inputs.get("first_errors"):
        shutil.copyfile(errors / BASE_EPISODES_FILE, out / BASE_EPISODES_FILE)


def _provenance(table: str, cells: Cells, settings: TableSettings) -> Provenance:
    experiment = cells.get("experiment")
    match table:
        case "table2_details" | "table2":  # until format 2, table2.csv had all the details
            claim = dict([*settings.rows, *settings.further_rows]).get(cells["id"])
            return claim_provenance(cells, claim, settings)
        case "density" | "table6":
            return density_provenance(cells)
        case "training":
            statistic = "what the update reported about itself"
            return Provenance(statistic, experiment, [cells["arm"]], [cells["seed"]], stage="train")
        case "bases":
            statistic = "a warm start's mean scores. The greedy one is under its first seed"
            return Provenance(statistic, experiment, [BASE], cells["seeds"].split(), "success")
        case "mistakes":
            statistic = "a mechanism's share of the first mistakes in the base's failed episodes"
            return Provenance(statistic, experiment, density=f"mistakes/{experiment}")
        case "base_policy" if cells["metric"]:
            arm, seeds = cells["arms"], seeds_behind(cells, settings)[: int(cells["seeds"])]
            return Provenance(cells["quantity"], experiment, [arm], seeds, cells["metric"])
        case "base_policy" | "first_errors":
            statistic = cells.get("quantity", "the first error of a failed episode")
            return Provenance(statistic, experiment, density="first_errors")
    return provenance_in_columns(table, cells, settings)


def _show(results: Path) -> None:
    record, console = read_record(record_copy(results, "tables")), plain_console()
    settings, details = TableSettings(**record["settings"]), read_table(results / DETAILS)
    print_tables(_users_benchmarks(settings, record["inputs"]))
    for line in table2_views.terminal_lines([*predictions_in(details)], _note(details, settings)):
        console.print(line)
    console.print(f"Open {results}/table2.png (or .md, .tex). table2.csv gives each row's reason,")
    console.print(f"and {DETAILS} all the other rows and statistics.")


def _users_benchmarks(settings: TableSettings, inputs: Mapping[str, str]) -> Iterator[Table]:
    """Lay out the arms' scores on a user's benchmark, for which Table 2 has no row."""
    real = [experiment for experiment in settings.experiments if not experiment[1].generated]
    folders = {name: Path(path) for name, path in inputs.items()}
    run = Run(settings.model_copy(update={"experiments": real}), folders)
    for name, results in run.experiments.items():
        for warning in filter(None, dict.fromkeys(map(results.without_signal, results.arms))):
            yield Table(f"Warning: in {name}, {warning}.")
        if is_user_file(results.benchmark):
            means = parse_rows(csv_text(listings.means(results)))
            yield estimates(f"{name}: {results.setting}.", means, ".3f")


TARGET = Target(TableSettings, _files, _tables, _finish, _show, _provenance)
