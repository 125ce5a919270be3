"""Parquet files that carry the name and version of their format."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from turncredit.errors import InputError

_FORMAT = b"turncredit.format"


def write_rows(rows: list[dict[str, Any]], schema: pa.Schema, path: Path) -> None:
    pq.write_table(pa.Table.from_pylist(rows, schema), path, compression="zstd")


def read_rows(
    path: Path, schema: pa.Schema, columns: list[str] | None = None
) -> list[dict[str, Any]]:
    expected = schema.metadata[_FORMAT].decode()
    try:
        with pq.ParquetFile(path) as file:
            found = (file.schema_arrow.metadata or {}).get(_FORMAT, b"unknown").decode()
            if found != expected:
                raise InputError(f"{path}: its format is {found}; this release reads {expected}")
            rows: list[dict[str, Any]] = file.read(columns, use_threads=False).to_pylist()
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path}: not a readable Parquet file ({error})") from error
    return rows
