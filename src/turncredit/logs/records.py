"""Read the records of a JSON or Parquet file, and find values in a record by dotted paths."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from turncredit.formats import open_parquet
from turncredit.logs.json_stream import records_in, refuse_large_file, refuse_large_value

RECORDS_TRIED = 20  # to tell a file's format, since the first few records may be the broken ones
PARQUET, ZIP = b"PAR1", b"PK\x03\x04"  # the first bytes of such files

_ROWS_AT_ONCE = 32


def starts_with(path: Path, signature: bytes) -> bool:
    """Whether a file begins with the given bytes."""
    with path.open("rb") as file:
        return file.read(len(signature)) == signature


def rows_in(path: Path, keys: Collection[str] | None = None) -> Iterator[Any]:
    """Yield the records of a JSON or Parquet file.

    If `keys` gives dotted paths, only the Parquet columns on those paths are read.
    """
    if not starts_with(path, PARQUET):
        yield from records_in(path)
        return
    with open_parquet(path, buffer_size=1 << 20, pre_buffer=False) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        refuse_large_file(path, sum(group.total_byte_size for group in groups))
        wanted = {name for key in keys or () for name in (key, key.partition(".")[0])}
        columns = [name for name in file.schema_arrow.names if keys is None or name in wanted]
        for batch in file.iter_batches(_ROWS_AT_ONCE, columns=columns, use_threads=False):
            for row in range(len(batch)):
                refuse_large_value(str(path), batch.slice(row, 1).nbytes)
            yield from batch.to_pylist()


def decoded(value: Any) -> Any:
    """Parse a list or an object that was stored as JSON text. Return any other value as it is."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def is_index(key: str) -> bool:
    """Whether a part of a dotted path picks one entry of a list, as 0 and -1 do."""
    return bool(re.fullmatch(r"-?[0-9]{1,9}", key))


def value_at(value: Any, path: str) -> Any:
    """Return what lies at a dotted path such as `info.steps.0`, or None if nothing does.

    A path that leads through a list without an index gives a list, with a value for each entry.
    """
    if not path:
        return value
    key, _, rest = path.partition(".")
    value = decoded(value)
    if isinstance(value, dict):
        # A flattened table has the dots in its columns' names.
        return value[path] if path in value else value_at(value.get(key), rest)
    if not isinstance(value, list):
        return None
    if not is_index(key):
        return [value_at(entry, path) for entry in value]
    return value_at(value[int(key)], rest) if -len(value) <= int(key) < len(value) else None


def renamed(record: Any, fields: Mapping[str, str]) -> Any:
    """Copy a log's record, and add some of its nested values under the names in `fields`.

    With {"reward": "info.score"}, the copy's "reward" is `record["info"]["score"]`.
    """
    if not isinstance(record, dict):
        return record
    return record | {name: value_at(record, path) for name, path in fields.items()}
