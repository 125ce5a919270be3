"""Rows as CSV, with no cell that a spreadsheet would take for a formula."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

Cell = str | int | float | bool | None
Row = Mapping[str, Cell]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(rows: Sequence[Row], path: Path, columns: Sequence[str] | None = None) -> None:
    """Without `columns`, they are taken from the rows, in order of first appearance."""
    columns = columns or list(dict.fromkeys(column for row in rows for column in row))
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows({column: _text(cell) for column, cell in row.items()} for row in rows)


def _text(cell: Cell) -> str:
    match cell:
        case None:
            return ""
        case bool():
            return "yes" if cell else "no"
        case float():
            return f"{cell + 0.0:.15g}"  # adding 0.0 turns -0.0 into 0.0
        case str() if cell.startswith(_FORMULA_STARTS):
            return f"'{cell}"
    return str(cell)
