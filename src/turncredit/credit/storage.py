"""Store a batch's turn advantages as Parquet, with one row an episode in the order of sampling.

The arrays that a credit scheme's `annotate` computes, such as a critic's predictions, are stored
likewise.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from turncredit.credit.assign import Credit
from turncredit.credit.group import Floats
from turncredit.formats import read_rows, write_rows

CREDIT_FILE = "advantages.parquet"

_SCHEMA = pa.schema(
    {
        "task_id": pa.string(),
        "replicate": pa.int32(),
        "reward": pa.float64(),
        "advantage": pa.float64(),
        "turn_advantages": pa.list_(pa.float64()),
        "no_progress": pa.bool_(),
    },
    metadata={"turncredit.format": "advantages/1"},
)
ANNOTATIONS_FILE = "annotations.parquet"

_ANNOTATIONS_SCHEMA = pa.schema(
    {"shape": pa.list_(pa.int64()), "values": pa.list_(pa.float64())},
    metadata={"turncredit.format": "annotations/1"},
)


def write_credit(credits: Sequence[Credit], path: Path) -> None:
    """Write each episode's reward, advantage and turn advantages as a row of a Parquet file."""
    write_rows([vars(credit) for credit in credits], _SCHEMA, path)


def read_credit(path: Path) -> list[Credit]:
    """Read each episode's reward, advantage and turn advantages from a Parquet file, in order."""
    return [
        Credit(turn_advantages=np.array(row.pop("turn_advantages"), dtype=np.float64), **row)
        for row in read_rows(path, _SCHEMA)
    ]


def write_annotations(annotations: Sequence[Floats], path: Path) -> None:
    """Write to Parquet the array, of any shape, that a credit scheme computed for each episode.

    The arrays come from the scheme's `annotate`, and may be a critic's predictions, for example.
    """
    rows = [{"shape": array.shape, "values": array.ravel()} for array in annotations]
    write_rows(rows, _ANNOTATIONS_SCHEMA, path)


def read_annotations(path: Path) -> list[Floats]:
    """Read from Parquet the array that a credit scheme's `annotate` computed for each episode."""
    rows = read_rows(path, _ANNOTATIONS_SCHEMA)
    return [np.array(row["values"], dtype=np.float64).reshape(row["shape"]) for row in rows]
