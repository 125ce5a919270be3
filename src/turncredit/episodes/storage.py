"""Store episodes as Parquet, one to a row, in files that `datasets` and pandas can open."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from turncredit.episodes.record import Call, Episode, Stop, Turn, UserCall
from turncredit.formats import read_rows, write_rows

EPISODES_FILE = "episodes.parquet"

_CALL = pa.struct(
    {
        "name": pa.string(),
        "arguments": pa.string(),
        "result": pa.string(),
        "error": pa.bool_(),
        "write": pa.bool_(),
    }
)
_TURN = pa.struct(
    {
        "calls": pa.list_(_CALL),
        "progress": pa.float64(),
        "state_hash": pa.string(),
        "context": pa.string(),
        "text": pa.string(),
        "speech": pa.string(),
        "parse_error": pa.string(),
        "context_ids": pa.list_(pa.int32()),
        "sampled_ids": pa.list_(pa.int32()),
        "logprobs": pa.list_(pa.float32()),
    }
)
_SCHEMA = pa.schema(
    {
        "task_id": pa.string(),
        "seed": pa.int64(),
        "replicate": pa.int32(),
        "turns": pa.list_(_TURN),
        "stop": pa.string(),
        "state_match": pa.bool_(),
        "success": pa.bool_(),
        "support": pa.float64(),
        "training_support": pa.float64(),
        "gradable": pa.bool_(),
        "user_calls": pa.list_(pa.struct({"turns_before": pa.int32(), "call": _CALL})),
        "gold_ids": pa.list_(pa.string()),
    },
    metadata={"turncredit.format": "episodes/2"},
)
_EARLIER = ["episodes/1"]  # has no gold_ids


def write_episodes(episodes: Sequence[Episode], path: Path) -> None:
    """Write episodes to a Parquet file, with one row for each."""
    write_rows([_episode_row(episode) for episode in episodes], _SCHEMA, path)


def read_episodes(path: Path) -> list[Episode]:
    """Read the episodes of a Parquet file that this release, or an earlier one, wrote."""
    return [_episode(row) for row in read_rows(path, _SCHEMA, earlier=_EARLIER)]


def read_outcomes(path: Path) -> list[dict[str, Any]]:
    """Read each episode's task id and outcome from a Parquet file, without its bulky turns.

    The keys are `task_id`, `success`, `support` (the partial-credit score) and `gradable` (whether
    the task counts toward that score).
    """
    return read_rows(path, _SCHEMA, ["task_id", "gradable", "success", "support"], _EARLIER)


def _fields(record: Episode | Turn | Call | UserCall) -> dict[str, Any]:
    # dataclasses.asdict would deep-copy every token id.
    return {name: getattr(record, name) for name in record.__slots__}


def _episode_row(episode: Episode) -> dict[str, Any]:
    turns = [_fields(turn) | {"calls": list(map(_fields, turn.calls))} for turn in episode.turns]
    user_calls = [_fields(made) | {"call": _fields(made.call)} for made in episode.user_calls]
    return _fields(episode) | {"turns": turns, "user_calls": user_calls}


def _episode(row: dict[str, Any]) -> Episode:
    row["gold_ids"] = tuple(row.get("gold_ids", ()))
    row["user_calls"] = tuple(
        UserCall(made["turns_before"], Call(**made["call"])) for made in row["user_calls"]
    )
    return Episode(turns=tuple(map(_turn, row.pop("turns"))), stop=Stop(row.pop("stop")), **row)


def _turn(row: dict[str, Any]) -> Turn:
    for name in ("context_ids", "sampled_ids", "logprobs"):
        row[name] = tuple(row[name])
    return Turn(calls=tuple(Call(**call) for call in row.pop("calls")), **row)
