"""Read and write JSON and Parquet files that carry the name and version of their format."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from turncredit.errors import InputError, naming_file

_FORMAT = b"turncredit.format"


def to_json(content: Mapping[str, Any], format: str) -> bytes:
    """Encode the content as JSON, with a first field that names its format, such as `kept/1`."""
    return json.dumps({"format": format, **content}, indent=1, allow_nan=False).encode() + b"\n"


def read_json(path: Path, format: str, earlier: Collection[str] = ()) -> dict[str, Any]:
    """Read a JSON object that `to_json` wrote, and return it without its field `format`.

    A file whose format is neither `format` nor one of the `earlier` ones is an InputError.
    """
    try:
        with naming_file(path):
            content = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON ({error})") from error
    found = content.pop("format", "unknown") if isinstance(content, dict) else "unknown"
    if found not in (format, *earlier):
        raise InputError(f"{path}: its format is {found}; this release reads {format}")
    return dict(content)


def write_rows(rows: list[dict[str, Any]], schema: pa.Schema, path: Path) -> None:
    """Write rows to a Parquet file. The schema's metadata must name the file's format."""
    pq.write_table(pa.Table.from_pylist(rows, schema), path, compression="zstd")


def read_rows(
    path: Path, schema: pa.Schema, columns: list[str] | None = None, earlier: Collection[str] = ()
) -> list[dict[str, Any]]:
    """Read the rows of a Parquet file that `write_rows` wrote, or only some `columns` of them.

    The file must have the schema's format, or one of the `earlier` ones, which may lack columns.
    """
    expected = _format_in(schema)
    with open_parquet(path) as file:
        if (found := _format_in(file.schema_arrow)) not in (expected, *earlier):
            raise InputError(f"{path}: its format is {found}; this release reads {expected}")
        return list(file.read(columns, use_threads=False).to_pylist())


def format_of(path: Path) -> str:
    """Return the format that a Parquet file names, such as `episodes/2`, or else `unknown`."""
    with open_parquet(path) as file:
        return _format_in(file.schema_arrow)


def _format_in(schema: pa.Schema) -> str:
    return str((schema.metadata or {}).get(_FORMAT, b"unknown").decode(errors="replace"))


@contextmanager
def open_parquet(path: Path, **options: Any) -> Iterator[pq.ParquetFile]:
    """Open a Parquet file with PyArrow's `options`. Any fault in reading it is an InputError."""
    try:
        with pq.ParquetFile(path, **options) as file:
            yield file
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path}: not a readable Parquet file ({error})") from error
