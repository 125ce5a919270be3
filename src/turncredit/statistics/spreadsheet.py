"""Read delimited text, as spreadsheets and people save it, or JSON records, into a table."""

import csv
import json
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from turncredit.errors import InputError
from turncredit.statistics.contrast import LARGEST_SCORE

MAX_CELLS = 3_000_000
_LINES_SEARCHED_FOR_HEADER = 50
_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-"]
_NUMBER = r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?\s*%?"
_PERHAPS_THOUSANDS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 and 1.234, but not 0,234
_SURELY_THOUSANDS = r"(?<=\d)(?:\s(?=\d{3}\b)|,(?=\d{3}\.\d)|\.(?=\d{3},\d))"  # 1 234 and 1,234.5
_reader = partial(csv.reader, skipinitialspace=True)


def folded(text: str) -> str:
    """Normalise a name, so that neither its case nor the encoding of its accents matters."""
    return unicodedata.normalize("NFC", text).strip().casefold()


def refuse(cells: pd.Series, wrong: pd.Series, cause: str) -> None:
    """Raise `InputError` with the line of the first cell that `wrong` marks, if it marks any."""
    if wrong.any():
        line, cell = next(cells[wrong].items())
        shown = f"{cell!r:.40} " if cell else ""
        raise InputError(f"line {line}: the {cells.name} {shown}{cause}")


def read_table(text: str, rank: Callable[[list[str]], Any]) -> tuple[pd.DataFrame, str]:
    """Parse CSV-like text or JSON records into a DataFrame of strings, indexed by line number.

    Also returns the delimiter, which is "" for JSON. To find the header and the delimiter, each of
    the first lines is split by each usual delimiter, and the list of column names that `rank`
    scores highest wins.
    """
    lines, delimiter = re.split(r"\r\n?|\n", unicodedata.normalize("NFC", text)), ""
    if re.match(r'\s*(\[\s*)?\{\s*"', text):  # a spreadsheet's title may start with a bracket too
        _refuse_too_many(text.count('":'))
        rows: dict[int, Any] = dict(_records([text] if text.lstrip()[0] == "[" else lines))
        header = list(dict.fromkeys(name for row in rows.values() for name in row))
        _refuse_too_many(len(rows) * len(header))
    else:
        candidates = (
            (list(map(folded, next(_reader([line[:100_000]], delimiter=mark)))), number, mark)
            for number, line in enumerate(lines[:_LINES_SEARCHED_FOR_HEADER], start=1)
            for mark in ",;\t|"
        )
        header, start, delimiter = max(candidates, key=lambda found: rank(found[0]))
        _refuse_too_many(sum(map(bool, lines[start:])) * len(header))
        rows = dict(_rows(lines, header, start, delimiter))
    if not (rows and header):
        raise InputError("no scores under the header")
    return pd.DataFrame(list(rows.values()), list(rows), header, dtype=object), delimiter


def _refuse_too_many(cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"over the limit of {MAX_CELLS:,} cells. Leave out other arms and columns")


def numbers(cells: pd.Series, delimiter: str) -> pd.Series:
    """Parse a column of text as numbers, with NaN for a missing one, or refuse an ambiguous cell.

    A point or a comma is decimal if the column's other cells, or else the file's delimiter, say so.
    """
    texts = cells.fillna("").str.lower().str.replace("−", "-")
    texts = texts.mask(texts == "true", "1").mask(texts == "false", "0")
    texts = _ungrouped(_ungrouped(texts, ",", "."), ".", ",")
    texts = texts.str.replace(_SURELY_THOUSANDS, "", regex=True).mask(texts.isin(_MISSING), "nan")
    refuse(cells, ~texts.str.fullmatch(f"nan|{_NUMBER}"), "is not a finite number")
    values = texts.str.replace(",", ".").str.rstrip("%").map(float)
    refuse(cells, values.abs() > LARGEST_SCORE, f"is not a finite number up to {LARGEST_SCORE}")

    doubtful = texts.str.fullmatch(_PERHAPS_THOUSANDS) & bool(delimiter)
    marks = [mark for mark in ".," if texts[~doubtful].str.contains(mark, regex=False).any()]
    if not marks and not values.abs().max() > 10 * values[doubtful].abs().max():  # 987 and 1.234
        marks = ["," if delimiter == ";" else "."]
    if len(marks) == 1:
        doubtful &= ~texts.str.contains(marks[0], regex=False)
    refuse(cells, doubtful, "is ambiguous; write it as 1234, or as 1.2340")
    if (percent := texts.str.endswith("%")).any():
        cause = "is ambiguous among percentages; write all with a % sign, or none"
        refuse(cells, ~percent & (values.abs() > 0), cause)
    return values.mask(percent, values / 100)


def _ungrouped(texts: pd.Series, mark: str, decimal: str) -> pd.Series:
    """Remove `mark` from a column, if a cell such as 1,234.5 shows that it groups thousands."""
    marked = texts[texts.str.contains(mark, regex=False)]
    grouped = rf"[+-]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[{decimal}]\d+)?"
    groups = marked.str.contains(r"[.,]\d+[.,]").any() and marked.str.fullmatch(grouped).all()
    return texts.str.replace(mark, "") if groups else texts


def _rows(lines: list[str], header: list[str], start: int, delimiter: str) -> Iterator[Any]:
    """Yield (line number, cells) for each data row of a delimited table, after line `start`.

    Blank lines, comments and repeats of the header are skipped.
    """
    reader, width = _reader(lines[start:], delimiter=delimiter, strict=True), len(header)
    try:
        for row in reader:
            cells = [sys.intern(cell.strip()) for cell in row]
            filled = [cell for cell in cells if cell.strip("-:`")]  # Markdown has rules and fences
            is_comment = len(filled) == 1 and filled[0].startswith("#")
            if filled and not is_comment and [cell.casefold() for cell in cells] != header:
                if any(cells[width:]):
                    raise csv.Error(f"{len(cells)} cells, but the header has {width}")
                yield start + reader.line_num, [*cells[:width], *[None] * (width - len(cells))]
    except csv.Error as error:
        raise InputError(f"line {start + reader.line_num}: {error}") from error


def _records(documents: list[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each JSON record with its line. In an array, a record's position counts as its line."""
    for line, document in enumerate(documents, start=1):
        try:
            found = json.loads(document.strip() or "[]")
            for number, record in enumerate(found if isinstance(found, list) else [found], line):
                yield number, {_text(folded(name)): _text(cell) for name, cell in record.items()}
        except json.JSONDecodeError as error:
            raise InputError(f"line {line + error.lineno - 1}: not JSON ({error.msg})") from None
        except (AttributeError, ValueError, RecursionError):
            raise InputError(f"line {line}: nested too deeply, or not a JSON object") from None


def _text(cell: Any) -> str:
    text = "" if cell is None else str(int(cell) if isinstance(cell, bool) else cell)
    return sys.intern(text.strip().encode(errors="backslashreplace").decode())
