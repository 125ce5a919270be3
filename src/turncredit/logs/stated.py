"""Logs that state their own scores: where their records are, and what the scores mean."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import Field

from turncredit.density.measures import participation_ratio
from turncredit.density.progress import LARGEST_SCORE, ScoreKind, kinds_that_fit, progress_from
from turncredit.errors import InputError
from turncredit.logs.json_stream import records_in, refuse_large_file, refuse_large_value
from turncredit.logs.options import ReadOptions

Score = Annotated[float, Field(allow_inf_nan=False, ge=-LARGEST_SCORE, le=LARGEST_SCORE)]
Domain = Annotated[str, Field(min_length=1, max_length=200)]

MISSES_REWARD = "its progress does not end at its reward"
RECORDS_TRIED = 20  # to tell a file's format, since the first few may be the broken ones

_ROWS_AT_ONCE = 32
_WORDS: dict[ScoreKind, str] = {"cumulative": "running totals", "per_turn": "what each turn added"}


def renamed(record: Any, fields: Mapping[str, str]) -> Any:
    """Copy the values at the dotted paths in `fields` to the top of a record, under our names."""
    if not (fields and isinstance(record, dict)):
        return record
    return record | {name: at(record, path) for name, path in fields.items()}


def decoded(value: Any) -> Any:
    """Tables and providers often keep a list or an object as JSON text."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def is_index(key: str) -> bool:
    """Whether a part of a dotted path picks one entry of a list, as 0 and -1 do."""
    return bool(re.fullmatch(r"-?[0-9]{1,9}", key))


def at(value: Any, path: str) -> Any:
    """What lies at a dotted path, or None. Through a list, it is a list of what each entry has."""
    if not path:
        return value
    key, _, rest = path.partition(".")
    if isinstance(value := decoded(value), dict):
        # A flattened table has the dots in its columns' names.
        return value[path] if path in value else at(value.get(key), rest)
    if not isinstance(value, list):
        return None
    if not is_index(key):
        return [at(entry, path) for entry in value]
    return at(value[int(key)], rest) if -len(value) <= int(key) < len(value) else None


def is_parquet(path: Path) -> bool:
    """By its first bytes."""
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def rows_in(path: Path, keys: Collection[str] | None = None) -> Iterator[Any]:
    """The records of JSON, or of Parquet, where only the columns on the paths `keys` are read."""
    if not is_parquet(path):
        yield from records_in(path)
        return
    try:
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            refuse_large_file(path, sum(group.total_byte_size for group in groups))
            wanted = {name for key in keys or () for name in (key, key.partition(".")[0])}
            columns = [name for name in file.schema_arrow.names if keys is None or name in wanted]
            for batch in file.iter_batches(_ROWS_AT_ONCE, columns=columns, use_threads=False):
                for row in range(len(batch)):
                    refuse_large_value(str(path), batch.slice(row, 1).nbytes)
                yield from batch.to_pylist()
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path}: not a readable Parquet file ({error})") from error


class StatedLog:
    """What the readers of such logs share. Nothing is replayed."""

    policy: str | None = None
    release: str | None = None

    def __init__(self, path: Path, reading: ReadOptions) -> None:
        self._path, self._reading = path, reading
        self.notes = ["Its scores and verdicts are taken as given; nothing is replayed."]
        self._unseen = dict(reading.fields)
        # For each kind in use, the episodes that only this kind fits, less those of the other.
        self._support: dict[ScoreKind, int] = {}
        self._is_doubtful = False  # an episode's k depends on a kind that nothing bears out

    def progress(
        self,
        scored: Sequence[tuple[int, float]],
        turns: int,
        kind: ScoreKind,
        reward: float | None,
        is_named: bool = True,
    ) -> tuple[list[float], list[str]]:
        """S after each turn, and remarks, from pairs of a turn and a score.

        `kind` is what such scores usually are, and `is_named` whether their key is a usual one.
        """
        kind, scores = self._reading.scores or kind, [score for _, score in scored]
        fitting = set(_WORDS) if reward is None else kinds_that_fit(scores, reward)
        vote = (kind in fitting) - len(fitting - {kind})
        self._support[kind] = self._support.get(kind, 0) + vote
        if not (vote or self._is_doubtful or (fitting and is_named)):
            gains = (np.diff(progress_from(scores, each), prepend=0) for each in _WORDS)
            self._is_doubtful = len({round(participation_ratio(g) or 0, 9) for g in gains}) > 1
        reached = dict(zip((turn for turn, _ in scored), progress_from(scores, kind), strict=True))
        progress = [0.0]
        for turn in range(turns):
            progress.append(reached.get(turn, progress[-1]))
        return progress[1:], [] if kind in fitting else [MISSES_REWARD]

    def _saw(self, values: Mapping[str, Any]) -> None:
        """Note which of the fields that the user located a record has."""
        self._unseen = {name: key for name, key in self._unseen.items() if values[name] is None}

    def _check_reading(self) -> None:
        """After the last episode: refuse a field that none had, or scores of a doubtful kind."""
        for name, key in self._unseen.items():
            raise InputError(f"{self._path}: no record has `{key}`, which was named as its {name}")
        for kind, support in self._support.items():
            (other,) = _WORDS.keys() - {kind}
            if not self._reading.scores and (support < 0 or (self._is_doubtful and not support)):
                cause = f"they end at the rewards if they are {_WORDS[other]}"
                raise InputError(
                    f"{self._path}: its scores would be read as {_WORDS[kind]}, but "
                    f"{cause if support else 'no reward bears that out'}. Say which they are: "
                    f"--scores {other} or --scores {kind} (in a study, the log's `scores`)"
                )
            self.notes.append(f"Its scores are read as {_WORDS[kind]}.")
