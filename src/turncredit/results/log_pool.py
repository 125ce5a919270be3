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
    """One published log in a file of per-episode measurements, with counts of its episodes."""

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
        """The measures of every episode, over all the logs."""
        return [episode for _, episodes in self.logs for episode in episodes]


def write_pool(pool: Pool, path: Path) -> None:
    """Write several logs' measures to one Parquet file, which `read_measures` can also read."""
    index = _Index(route=pool.route, entries=[entry for entry, _ in pool.logs])
    write_measures(pool.measures, path, **{_KEY: index.model_dump_json()})


def read_pool(path: Path) -> Pool:
    """Read a Parquet file of several logs' measures, and split its rows by log."""
    rows = iter(read_measures(path))
    if not (text := pq.read_schema(path).metadata.get(_KEY.encode())):
        raise InputError(f"{path}: does not say which logs it measures")
    index = _Index.model_validate_json(text)
    return Pool(index.route, [(e, list(islice(rows, e.episodes))) for e in index.entries])
