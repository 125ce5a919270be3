"""`turncredit audit`, `episode`, `explain` and `diff`: views of what lies behind a table."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from turncredit.audit.derived import table_behind
from turncredit.audit.explanation import explain_row, print_explanation
from turncredit.audit.findings import audit_file
from turncredit.audit.origin import checkout_of
from turncredit.audit.stored_run import open_run
from turncredit.audit.summary import print_summary
from turncredit.audit.transcript import find_episodes, print_listing, show_episode
from turncredit.audit.tree import print_details
from turncredit.audit.two_runs import open_table2, print_differences
from turncredit.cli.project import in_project
from turncredit.errors import CHECK_FAILED
from turncredit.store.inventory import RESULTS, reference_of

Table = Annotated[Path, typer.Argument(help="A file in results/, such as results/table2.csv.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def audit(
    table: Table,
    row: Annotated[str | None, typer.Option(help="Say what is behind this row.")] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Add the hashes, the settings and how to rebuild.")
    ] = False,
    replay: Annotated[
        bool, typer.Option("--replay", help="Grade the episodes again with the official verifier.")
    ] = False,
    as_json: AsJson = False,
    patch: Annotated[
        bool, typer.Option("--patch", help="Print only the run's uncommitted changes.")
    ] = False,
) -> None:
    """Trace a results table to its sources, verify every hash, and recompute its numbers."""
    with in_project(table) as (table,), TemporaryDirectory() as scratch:
        if patch:
            run = open_run(table, Path(scratch))
            diff = checkout_of(run.record, run.archive, in_full=True)["diff"] or ""
            sys.stdout.buffer.write(diff.encode(errors="surrogateescape"))
            return
        findings = audit_file(table, row, replay, Path(scratch))
    if as_json:
        print(json.dumps({"format": "audit/1", **findings}, indent=2))
    else:
        print_summary(findings)
        if full and findings["rows"]:
            print_details(findings)
    raise typer.Exit(0 if findings["passed"] else CHECK_FAILED)


def episode(
    table: Table,
    source: Annotated[
        str, typer.Argument(help="Such as rollouts/base/seed1 or evaluate/uniform/seed1.")
    ],
    task: Annotated[str | None, typer.Option(help="Without it, the episodes are listed.")] = None,
    replicate: Annotated[int, typer.Option(help="Which of the task's episodes.")] = 0,
    full: Annotated[bool, typer.Option("--full", help="Do not shorten tool results.")] = False,
    failed: Annotated[bool, typer.Option("--failed", help="List only the failures.")] = False,
    experiment: Annotated[
        str | None, typer.Option(help="If several have this seed. By default, the first.")
    ] = None,
) -> None:
    """Read an episode behind a table: its turns, each arm's advantages, and the correct calls."""
    with in_project(table) as (table,), TemporaryDirectory() as scratch:
        run = open_run(table, Path(scratch))
        path = find_episodes(run, source, experiment)
        if task is None:
            print_listing(path, [e for e in run.episodes(path) if not (failed and e.success)])
        else:
            show_episode(run, path, task, replicate, full)


def explain(
    table: Table,
    row: Annotated[str, typer.Option(help="A row that is one arm against another.")],
    examples: Annotated[int, typer.Option(min=0, help="How many pairs to show.")] = 3,
    as_json: AsJson = False,
) -> None:
    """Say why one arm beat another: where their episodes diverge, and where their credit lay."""
    with in_project(table) as (table,), TemporaryDirectory() as scratch:
        run, row_there = table_behind(open_run(table, Path(scratch)), row)
        found = explain_row(run, row_there or row, examples)
    if as_json:
        print(json.dumps({"format": "explain/1", **found}, indent=2))
    else:
        print_explanation(found)


def diff(
    run: Annotated[Path | None, typer.Argument(help="A folder of tables: results.")] = None,
    other: Annotated[Path | None, typer.Argument(help="Another: its reference.")] = None,
) -> None:
    """Compare your results with the committed ones, or another run's. Exit 1 if they differ."""
    with in_project(*filter(None, (run, other))) as given, TemporaryDirectory() as scratch:
        ours = open_table2(given[0] if run else RESULTS, Path(scratch, "ours"))
        folder = given[1] if other else reference_of(ours.record["settings"]["scale"])
        differs = print_differences(ours, open_table2(folder, Path(scratch, "theirs")))
    raise typer.Exit(CHECK_FAILED if differs else 0)
