"""Find the CSV table that holds the numbers behind a figure, a LaTeX file or the report."""

from pathlib import Path

from turncredit.audit.stored_run import Failure, StoredRun, open_run, restore_advice
from turncredit.episodes.first_error import BASE_EPISODES_FILE
from turncredit.errors import InputError
from turncredit.results.csv_file import parse_rows, read_table
from turncredit.results.rows import DETAILS, SHORT_TABLE, row_id
from turncredit.results.table2_views import short_table
from turncredit.results.target import holds_task_scores, target_named, target_names
from turncredit.settings.layers import unknown
from turncredit.store.inventory import REFERENCE, record_copy
from turncredit.store.record import read_record


def table_behind(run: StoredRun, row: str | None) -> tuple[StoredRun, str | None]:
    """Find the CSV table in which a number shown in any result file was computed.

    `run` is the opened file, such as a figure, and `row` the id by which it cites the number.
    Returns the opened table and the row's id there. Raises a `Failure` if a file on the way was
    changed.
    """
    file, has_tables = run.table, target_named(run.record["stage"]).tables
    run.require_intact([file.name])
    if file.name == SHORT_TABLE and DETAILS in run.record["files"]:
        run.require_intact([DETAILS])
        source = file.with_name(DETAILS)
        if read_table(file) != parse_rows(short_table(read_table(source))):
            raise Failure(f"{file}: does not follow from {source}", restore_advice(file))
    elif not has_tables:
        source, row = _cited_table(run, row)
    elif file.suffix == ".csv":
        return run, row
    elif file.name == BASE_EPISODES_FILE:
        source = file.with_name("first_errors.csv")
    else:
        source = file.with_suffix(".csv")
    return table_behind(open_run(source, run.scratch), row)


def _cited_table(run: StoredRun, row: str | None) -> tuple[Path, str | None]:
    """Find the CSV table and the row behind a number that a figure or our PDF report cites.

    `run` is the opened figure or report, and `row` the citation, as ID or TABLE/ID. Returns the
    table's path and the row's id.
    """
    tables = _tables_of("tables", run) | _tables_of("supplement", run)
    if row is None:
        return tables.get(run.table.stem, tables["table2"]), None
    homes = {row_id(t, cells): t for t in reversed(tables.values()) for cells in read_table(t)}
    if row in homes:
        return homes[row], row
    for target in target_names():
        if row.startswith(target) and target in run.record["inputs"]:
            tables |= _tables_of(target, run)
    for name in run.record["settings"].get("pretrained", ()):
        tables[f"reference/small/{name}"] = REFERENCE / f"small/{name}.csv"
    if run.record["settings"].get("second_set"):
        tables["reference/second_set/table2_details"] = REFERENCE / "second_set/table2_details.csv"
    for name, table in tables.items():
        if row.startswith(f"{name}/"):
            return table, row.removeprefix(f"{name}/")
    raise InputError(f"{run.table}: {unknown('row', row, list(homes)).partition('; choose')[0]}")


def _tables_of(target: str, run: StoredRun) -> dict[str, Path]:
    """Return the CSV tables that a figure or a report, opened as `run`, was made from, by name.

    `target` names a set of tables in the same folder, such as `supplement`. Raises a `Failure` if
    the tables there are not the versions that were used.
    """
    file, record = run.table, read_record(record_copy(run.table.parent, target))
    if run.versions.get(record["path"]) != record["content"]:
        raise Failure(f"{file}: not made from the {target} beside it", restore_advice(file))
    names = [n for n in record["files"] if n.endswith(".csv") and not holds_task_scores(n)]
    StoredRun(file, record, run.scratch).require_intact(names)
    return {Path(name).stem: file.with_name(name) for name in names}
