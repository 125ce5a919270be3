"""Tables as CSV: written with no cell that a spreadsheet takes for a formula, and read back."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

Cell = str | int | float | bool | None
Row = Mapping[str, Cell]  # a row that is about to be written
Cells = dict[str, str]  # a row that was read back from a file

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEGATIVE = re.compile(r"-\d+(\.\d+)?(e[-+]\d+)?")  # a number, read back from another table


def csv_text(rows: Iterable[Row], columns: Sequence[str] | None = None) -> str:
    """Write rows as CSV text. Without `columns`, the rows' keys are taken in the order seen."""
    rows = list(rows)
    columns = columns or list(dict.fromkeys(column for row in rows for column in row))
    stream = io.StringIO(newline="")
    writer = csv.DictWriter(stream, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({column: cell_text(cell) for column, cell in row.items()} for row in rows)
    return stream.getvalue()


def cell_text(cell: Cell) -> str:
    """Format one value as the text of a CSV cell. A float keeps 15 digits.

    Text that a spreadsheet would run as a formula, such as `=A1`, gets an apostrophe before it.
    """
    match cell:
        case None:
            return ""
        case bool():
            return "yes" if cell else "no"
        case float():
            return f"{cell + 0.0:.15g}"  # adding 0.0 turns -0.0 into 0.0
        case str() if cell.startswith(_FORMULA_STARTS) and not _NEGATIVE.fullmatch(cell):
            return f"'{cell}"
    return str(cell)


def number_list(values: Iterable[float]) -> str:
    """Write several numbers as one cell, which holds a JSON list with six decimals."""
    return json.dumps([round(float(value), 6) + 0.0 for value in values])


def per_seed(row: Cells) -> list[float]:
    """Read each seed's value from the JSON in a results row's `per_seed` cell. Without one, []."""
    values: list[float] = json.loads(row.get("per_seed") or "[]")
    return values


def distinct(rows: Iterable[Cells], column: str) -> list[str]:
    """List the values that a column has in these rows, once each and without the empty one."""
    return list(dict.fromkeys(row[column] for row in rows if row.get(column)))


def where(rows: Iterable[Cells], **wanted: str) -> list[Cells]:
    """Select the rows that have the wanted value in each of the named columns."""
    return [row for row in rows if wanted.items() <= row.items()]


def parse_rows(text: str) -> list[Cells]:
    """Split CSV text into rows, each a mapping from column name to cell."""
    return list(csv.DictReader(io.StringIO(text, newline=""), restval=""))


def read_table(path: Path) -> list[Cells]:
    """Read the rows of a CSV file that turncredit wrote."""
    return parse_rows(path.read_bytes().decode())


class FinishedTables:
    """The finished CSV files of results in some folders, by name, for figures and the report."""

    def __init__(self, scale: str, folders: Sequence[Path]) -> None:
        self.scale = scale
        self._files = {file.stem: file for folder in folders for file in folder.glob("*.csv")}
        self._read = cache(read_table)

    def rows(self, table: str, **wanted: str) -> list[Cells]:
        """List a table's rows that have the wanted cells. A table that was not made has no rows."""
        return where(self._read(self._files[table]), **wanted) if table in self._files else []

    def by_id(self, table: str, *ids: str) -> list[Cells]:
        """List a table's rows that have these ids, in the order of the ids."""
        return [row for row_id in ids for row in self.rows(table, id=row_id)]
