"""Store credit and annotations as Parquet, with one row an episode in the rollouts' order."""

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
    """Write the credit of a batch to a Parquet file, with a row for each episode."""
    write_rows([vars(credit) for credit in credits], _SCHEMA, path)


def read_credit(path: Path) -> list[Credit]:
    """Read the credit of a batch from a Parquet file, in the order of the episodes."""
    return [
        Credit(turn_advantages=np.array(row.pop("turn_advantages"), dtype=np.float64), **row)
        for row in read_rows(path, _SCHEMA)
    ]


def write_annotations(annotations: Sequence[Floats], path: Path) -> None:
    """Write what a scheme's `annotate` returned, an array of any shape an episode, as Parquet."""
    rows = [{"shape": array.shape, "values": array.ravel()} for array in annotations]
    write_rows(rows, _ANNOTATIONS_SCHEMA, path)


def read_annotations(path: Path) -> list[Floats]:
    """Read the arrays that a scheme's `annotate` returned, in the order of the episodes."""
    rows = read_rows(path, _ANNOTATIONS_SCHEMA)
    return [np.array(row["values"], dtype=np.float64).reshape(row["shape"]) for row in rows]
