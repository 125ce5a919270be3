"""The id by which `turncredit audit --row` and the report name a row of a results table."""

from collections.abc import Sequence
from pathlib import Path

from turncredit.errors import InputError
from turncredit.results.csv_file import Cells
from turncredit.results.densities import source_in
from turncredit.results.target import holds_task_scores
from turncredit.settings.layers import unknown
from turncredit.wording import listed

SHORT_TABLE, DETAILS = "table2.csv", "table2_details.csv"
_ID_COLUMNS = {
    "table1": ("metric", "arm", "seed"),
    "table7": ("metric", "arm", "seed"),
    "task_scores": ("metric", "arm", "seed", "task"),
    "training": ("experiment", "arm", "seed"),
    "first_errors": ("seed", "task", "replicate"),
    "density": ("experiment", "id"),
    "pilot": ("experiment", "id"),
}


def row_id(table: Path, cells: Cells) -> str:
    """Give the id of a row of the CSV file `table`: its `id` cell, or its identifying cells."""
    if _kind(table) == "density":
        cells = cells | {"experiment": source_in(cells).removeprefix("rollouts/")}
    return "/".join(cells[column] for column in _ID_COLUMNS.get(_kind(table), ["id"]))


def find_row(table: Path, ids: Sequence[str], wanted: str) -> int:
    """Return the index in `ids` of the id `wanted`, or of the only one that ends in `/wanted`.

    Otherwise raises an InputError that names the CSV file `table`.
    """
    found = [wanted] if wanted in ids else [name for name in ids if name.endswith(f"/{wanted}")]
    if len(found) == 1:
        return ids.index(found[0])
    if found:
        raise InputError(f"{table}: several rows end in {wanted!r}: {listed(found)}")
    hint = unknown("row", wanted, ids)
    if "did you mean" not in hint:
        hint = f"unknown row {wanted!r}; choose from {listed(ids)}"
    raise InputError(f"{table}: {hint}")


def _kind(table: Path) -> str:
    return "task_scores" if holds_task_scores(table.name) else table.stem
