"""Store each episode's counts, such as of its calls and its turns with progress, as Parquet."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from turncredit.density.measures import Measures
from turncredit.formats import read_rows, write_rows

MEASURES_FILE = "measures.parquet"

_SCHEMA = pa.schema(
    {
        "task_id": pa.string(),
        "success": pa.bool_(),
        "k": pa.float64(),
        "calls": pa.int32(),
        "tools": pa.int32(),
        "ancestors": pa.int32(),
        "turns_with_calls": pa.int32(),
        "writes": pa.int32(),
        "accepted_writes": pa.int32(),
        "arguments": pa.int32(),
        "grounded_arguments": pa.int32(),
        "ids": pa.int32(),
        "grounded_ids": pa.int32(),
        "domain": pa.string(),
        "first_error": pa.string(),
        "gold_writes": pa.int32(),
    },
    metadata={"turncredit.format": "measures/4"},
)


def write_measures(measures: Sequence[Measures], path: Path, **metadata: str) -> None:
    """Write each episode's counts of tool calls and score-raising turns as a row of Parquet.

    `metadata` is added to the metadata of the file's schema.
    """
    schema = _SCHEMA.with_metadata(_SCHEMA.metadata | metadata)
    write_rows([vars(episode) for episode in measures], schema, path)


def read_measures(path: Path) -> list[Measures]:
    """Read each episode's counts of tool calls and score-raising turns from a Parquet file.

    A count that the file's older format lacks is None.
    """
    rows = read_rows(path, _SCHEMA, earlier=["measures/1", "measures/2", "measures/3"])
    return [Measures(**row) for row in rows]
