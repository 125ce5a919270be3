"""Table 2, and the tables that are built with it."""

from __future__ import annotations

import csv
import shutil
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic import Field
from rich.console import Console

from turncredit.episodes.first_error import BASE_EPISODES_FILE
from turncredit.results import base_policy, listings, table2_views
from turncredit.results.beyond import show_estimates
from turncredit.results.claims import COLUMNS, Analysis, Table2, claim_provenance
from turncredit.results.csv_file import Cells, csv_text, parse_rows, read_table
from turncredit.results.densities import (
    Source,
    chain_rows,
    density_provenance,
    density_rows,
    density_sources,
)
from turncredit.results.experiment import Results, Run, Tables
from turncredit.results.mistakes import mistake_rows
from turncredit.results.predictions import notes_on, predictions_in
from turncredit.results.rows import DETAILS, SHORT_TABLE
from turncredit.results.target import Provenance, Target, provenance_in_columns, seeds_behind
from turncredit.results.terminal import plain_console
from turncredit.settings.claims import BASE, GREEDY, Row
from turncredit.settings.study import LogSettings, Study
from turncredit.store.inventory import record_copy
from turncredit.store.record import read_record
from turncredit.user_code import is_user_file
from turncredit.wording import printable

_BASE_POLICY = ("base_policy.csv", "first_errors.csv", BASE_EPISODES_FILE)  # if it is fine-tuned
_VIEWS = ("table2.md", "table2.tex", "table2.png")


class TableSettings(Analysis):
    references: list[str] | None = None
    logs: list[tuple[str, LogSettings]] = Field([])
    rows: list[tuple[str, Row]]
    further_rows: list[tuple[str, Row]]


def _files(study: Study) -> list[str]:
    names = ["table1", "table2", "table2_details", "table6", "training", "density"]
    names += ["bases"] * any(each.warm_starts for each in study.main_experiments.values())
    if any(each.mix for each in study.main_experiments.values()):
        names.append("mistakes")
    names += (f"task_scores_{name}" for name in study.main_experiments)
    return [
        *(f"{name}.csv" for name in names),
        *_VIEWS,
        *(_BASE_POLICY if study.fine_tuned else ()),
    ]


def _tables(run: Run[TableSettings]) -> Tables:
    told, experiments = run.settings, run.experiments
    sources = cache(partial(density_sources, run, told.statistics, told.references, told.logs))

    @cache
    def details() -> str:
        table = Table2.of_run(run, sources())
        sections = {
            "rows": table.family(dict(told.rows)),
            "further_rows": table.family(dict(told.further_rows)),
            "logs": list(table.log_rows(dict(told.rows))),
        }
        cells = [row | {"section": name} for name, section in sections.items() for row in section]
        return csv_text(cells, COLUMNS)

    def of_sources(rows: Callable[[Source, str], Any], further: Iterable[Source] = ()) -> str:
        every = (*sources().values(), *further)
        return csv_text([row for each in every for row in rows(each, told.scale)])

    def of_experiments(rows: Callable[[Results], Any], *names: str) -> str:
        return csv_text([row for name in names for row in rows(experiments[name])])

    described: Tables = {}
    if errors := run.inputs.get("first_errors"):
        base = next(
            each
            for each in experiments.values()
            if each.is_fine_tuned and ("success", GREEDY) in each.scores
        )
        described = {
            "base_policy.csv": partial(base_policy.summary, base, errors, told.statistics),
            "first_errors.csv": partial(base_policy.listing, base, errors),
        }
    if any(each.warm_starts for each in experiments.values()):
        described["bases.csv"] = partial(of_experiments, listings.bases, *experiments)
    if mixed := [name for name in experiments if f"mistakes/{name}" in run.inputs]:
        described["mistakes.csv"] = partial(
            of_experiments,
            lambda each: mistake_rows(each, run.inputs[f"mistakes/{each.name}"]),
            *mixed,
        )
    return {
        **described,
        "table1.csv": partial(of_experiments, listings.seed_scores, next(iter(experiments))),
        SHORT_TABLE: lambda: table2_views.short_table(parse_rows(details())),
        DETAILS: details,
        "table6.csv": partial(of_sources, chain_rows),
        "training.csv": partial(of_experiments, listings.training_runs, *experiments),
        "density.csv": lambda: of_sources(
            density_rows, (log for s in sources().values() for log in s.logs)
        ),
        **{
            f"task_scores_{name}.csv": partial(of_experiments, listings.task_scores, name)
            for name in experiments
        },
    }


def write_views(settings: TableSettings, folder: Path) -> None:
    """Write the eight predictions as Markdown, LaTeX and PNG, from the folder's details file."""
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
            return Provenance(statistic, experiment, "train", [cells["arm"]], [cells["seed"]])
        case "bases":
            statistic = "a warm start's mean scores. The greedy one is under its first seed"
            return Provenance(
                statistic, experiment, "evaluate", [BASE], cells["seeds"].split(), "success"
            )
        case "mistakes":
            statistic = "a mechanism's share of the first mistakes in the base's failed episodes"
            return Provenance(statistic, experiment, density=f"mistakes/{experiment}")
        case "base_policy" if cells["metric"]:
            arm, seeds = cells["arms"], seeds_behind(cells, settings)[: int(cells["seeds"])]
            return Provenance(
                cells["quantity"], experiment, "evaluate", [arm], seeds, cells["metric"]
            )
        case "base_policy" | "first_errors":
            statistic = cells.get("quantity", "the first error of a failed episode")
            return Provenance(statistic, experiment, density="first_errors")
    return provenance_in_columns(table, cells, settings)


def _show(results: Path) -> None:
    record, console = read_record(record_copy(results, "tables")), plain_console()
    told, details = TableSettings(**record["settings"]), read_table(results / DETAILS)
    _show_own_benchmarks(told, record["inputs"], console)
    for line in table2_views.terminal_lines([*predictions_in(details)], _note(details, told)):
        console.print(line)
    console.print(f"Open {results}/table2.png (or .md, .tex). table2.csv gives each row's reason,")
    console.print(f"and {DETAILS} all the other rows and statistics.")


def _show_own_benchmarks(told: TableSettings, inputs: Mapping[str, str], console: Console) -> None:
    """Table 2 has no row for a user's benchmark, so its arms' scores come first."""
    own = told.model_copy(
        update={"experiments": [e for e in told.experiments if not e[1].generated]}
    )
    run = Run(own, {name: Path(path) for name, path in inputs.items()})
    for each in run.experiments.values():
        for warning in filter(None, dict.fromkeys(map(each.without_signal, each.arms))):
            console.print(f"\nWarning: in {each.name}, {warning}.", style="bold dark_orange")
        if is_user_file(each.benchmark):
            console.print(printable(f"\n{each.name}: {each.setting}."), style="bold")
            means = csv.DictReader(csv_text(list(listings.means(each))).splitlines())
            show_estimates(console, means, ".3f")


TARGET = Target(TableSettings, _files, _tables, _finish, _show, _provenance)
