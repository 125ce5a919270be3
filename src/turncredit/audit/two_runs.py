"""Say how two runs differ, for `turncredit diff`: in Table 2's numbers, and in what made them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from turncredit.audit.evidence import Evidence, collect_evidence
from turncredit.audit.findings import rows_of
from turncredit.audit.recompute import same_cell
from turncredit.audit.stored_run import StoredRun, open_run
from turncredit.results.csv_file import Cells
from turncredit.results.rows import DETAILS, SHORT_TABLE
from turncredit.results.terminal import plain_console, plain_table
from turncredit.store.changes import changed_values, changes_since
from turncredit.store.inventory import short_name, without_key
from turncredit.wording import counted, listed

_COMPARED = ("estimate", "ci_low", "ci_high", "verdict")


def open_table2(place: Path, scratch: Path) -> StoredRun:
    """Open the main results, Table 2, in a folder of results or beside one of its CSV files."""
    folder = place.parent if place.suffix == ".csv" else place
    run = open_run(folder / SHORT_TABLE, scratch)
    run.require_intact()
    return open_run(folder / DETAILS, scratch) if DETAILS in run.record["files"] else run


def print_differences(ours: StoredRun, theirs: StoredRun) -> bool:
    """Print the rows of Table 2 in which two runs differ, and the settings or code that differ.

    Returns whether any of the files that were made with Table 2 differ.
    """
    console = plain_console()
    for label, run in (("This run", ours), ("The other", theirs)):
        commit, scale = run.record["git"]["commit"] or "unknown", run.record["settings"]["scale"]
        console.print(f"{label}: {run.table.parent}, scale {scale}, commit {commit[:12]}")
    first, second = ours.record["files"], theirs.record["files"]
    names = [name for name in first | second if first.get(name) != second.get(name)]
    if names:
        _print_rows(rows_of(ours.table), rows_of(theirs.table))
    console.print(f"\nThese differ: {listed(names)}." if names else "\nAll tables are identical.")
    for line in _causes(collect_evidence(ours), collect_evidence(theirs)):
        console.print(line)
    return bool(names)


def _print_rows(ours: dict[str, Cells], theirs: dict[str, Cells]) -> None:
    table = plain_table("id", "this run", "verdict", "the other", "its interval", "verdict")
    absent, measured = defaultdict(str, verdict="not run"), 0
    for name in ours | theirs:
        first, second = ours.get(name, absent), theirs.get(name, absent)
        measured += {first["verdict"], second["verdict"]} != {"not run"}
        if not all(same_cell(first[column], second[column]) for column in _COMPARED):
            cells = first["estimate"], second["estimate"], second["ci_low"], second["ci_high"]
            estimate, other, low, high = (cell and f"{float(cell):+.4f}" for cell in cells)
            interval = low and f"[{low}, {high}]"
            table.add_row(name, estimate, first["verdict"], other, interval, second["verdict"])
    console = plain_console()
    console.print(f"\nTable 2: {table.row_count} of {counted(measured, 'measured row')} differ.")
    if table.row_count:
        console.print(table)


def _causes(ours: Evidence, theirs: Evidence) -> Iterator[str]:
    if ours.run.record["key"] == theirs.run.record["key"]:
        yield "The code and settings are the same."
    else:
        yield "From the other run to this one:"
        yield "  " + listed(list(dict.fromkeys(_edits(ours, theirs))), 15, "\n  ")
    shared = [path for path in ours.records if path in theirs.records]
    if remade := [p for p in shared if ours.run.versions[p] != theirs.run.versions[p]]:
        first = min(remade, key=lambda path: len(ours.records[path]["lineage"]))
        yield f"{counted(len(remade), 'key')} gave other bytes, starting with {short_name(first)}."
        yield _machines_compared(theirs.records[first]["machine"], ours.records[first]["machine"])


def _machines_compared(theirs: Mapping[str, Any], ours: Mapping[str, Any]) -> str:
    old, new = ({key: machine[key] for key in theirs if key in ours} for machine in (theirs, ours))
    if changes := listed(list(changed_values(old, new)), separator="; "):
        return f"Its machines differ in {changes}."
    if "processor_model" not in old:
        return "One record has only its processor's name, which different processors share."
    return "Its machines have the same processor model and libraries."


def _edits(ours: Evidence, theirs: Evidence) -> Iterator[str]:
    """Describe the settings and the source files that changed from the run `theirs` to `ours`."""
    table = ours.run.record
    yield from changes_since(theirs.run.record, table["settings"], table["code"])
    earlier = {without_key(short_name(path)): record for path, record in theirs.records.items()}
    for path, record in ours.records.items():
        if before := earlier.get(without_key(short_name(path))):
            settings = record["settings"] if record["stage"] == "setup" else before["settings"]
            yield from changes_since(before, settings, record["code"])
