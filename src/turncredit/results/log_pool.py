"""Store several logs' measures in one Parquet file, whose metadata says which rows are whose."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq
from pydantic import BaseModel

from turncredit.density.measures import Measures
from turncredit.density.storage import read_measures, write_measures
from turncredit.errors import InputError
from turncredit.settings.public_logs import PublicLog

_KEY = "turncredit.logs"


class Entry(BaseModel):
    """An index entry for one published log of agent episodes, in a file that covers several logs.

    It counts the log's episodes that were measured and skipped, and those whose logged success or
    failure our replay confirms.
    """

    name: str
    log: PublicLog
    episodes: int
    skipped: int
    verdicts: int  # the episodes for which the log has a verdict
    agreeing: int  # the episodes whose replay gives that same verdict


class _Index(BaseModel):
    route: str
    entries: list[Entry]


class Pool(NamedTuple):
    """The published logs of one benchmark, each with the measurements of its episodes."""

    route: str  # how the measures were come by, in words
    logs: Sequence[tuple[Entry, list[Measures]]]

    @property
    def measures(self) -> list[Measures]:
        """Each episode's counts, such as its number of tool calls, in one list for all the logs."""
        return [episode for _, episodes in self.logs for episode in episodes]


def write_pool(pool: Pool, path: Path) -> None:
    """Write the per-episode counts (tool calls, scored turns) of several agent logs to Parquet.

    The file's metadata says which rows belong to which log.
    """
    index = _Index(route=pool.route, entries=[entry for entry, _ in pool.logs])
    write_measures(pool.measures, path, **{_KEY: index.model_dump_json()})


def read_pool(path: Path) -> Pool:
    """Read per-episode counts (tool calls, scored turns) from Parquet, grouped by agent log."""
    rows = iter(read_measures(path))
    if not (text := pq.read_schema(path).metadata.get(_KEY.encode())):
        raise InputError(f"{path}: does not say which logs it measures")
    index = _Index.model_validate_json(text)
    return Pool(index.route, [(e, list(islice(rows, e.episodes))) for e in index.entries])
