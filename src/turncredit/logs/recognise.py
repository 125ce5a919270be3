"""Tell from a file's content which reader it needs."""

from itertools import islice
from pathlib import Path
from typing import Any

from turncredit.formats import format_of
from turncredit.logs.bfcl.results import BfclResults
from turncredit.logs.bfcl.scores import ScoreFile
from turncredit.logs.conversation import conversation_key, what_was_found
from turncredit.logs.dialects import atif, inspect_ai
from turncredit.logs.faults import NotALog
from turncredit.logs.interface import Log
from turncredit.logs.json_stream import MalformedJson, open_json
from turncredit.logs.messages import MessageLog, TrajectoryLog
from turncredit.logs.options import ReadOptions
from turncredit.logs.own_formats import StoredEpisodes, TurnLines
from turncredit.logs.records import PARQUET, RECORDS_TRIED, renamed, rows_in, starts_with
from turncredit.logs.scored_log import ScoredLog
from turncredit.logs.tau.tau2_results import Tau2Results, read_header, simulation_in
from turncredit.logs.tau.tau_bench import TauBenchLog

Reader = type[Log] | type[ScoreFile]


def reader_for(path: Path, options: ReadOptions) -> Reader:
    """Return the class that reads a file, whatever the file's name, or raise `NotALog`."""
    with open_json(path, check_size=True) as stream:
        if inspect_ai.evaluation_in(path):
            return MessageLog
        is_parquet = starts_with(path, PARQUET)
        if not is_parquet and not stream.peek():
            raise NotALog(path, "the file is empty")
        if not (is_parquet or stream.peek() in "{[" or stream.skip_to_next_record()):
            raise NotALog(path, "not JSON")
    if is_parquet and (stored := format_of(path)) != "unknown":
        if not stored.startswith("episodes/"):
            raise NotALog(path, "a Parquet file of turncredit's, but not of its episodes")
        return StoredEpisodes
    if not is_parquet and read_header(path).is_results:
        return Tau2Results
    reader = _reader_by_records(path, options)
    if is_parquet and not issubclass(reader, ScoredLog):
        raise NotALog(path, "a benchmark's results as Parquet. Replay needs their JSON")
    return reader


def _reader_by_records(path: Path, options: ReadOptions) -> Reader:
    records, messages_key = [], options.fields.get("messages")
    try:
        for record in islice(rows_in(path), RECORDS_TRIED):
            has_messages = conversation_key([record], messages_key) is not None
            reader = _reader_of_record(renamed(record, options.fields), has_messages)
            # A benchmark's own record of a failed run can look like bare messages, so read on.
            if reader and reader is not MessageLog:
                return reader
            records.append(record)
    except MalformedJson as error:
        if error.truncated:
            raise
        records.append(error)
    if conversation_key(records, messages_key):
        return MessageLog
    if not records:
        raise NotALog(path, "it holds no episode")
    if isinstance(records[0], MalformedJson):
        raise NotALog(path, records[0].cause)
    if not isinstance(records[0], dict) or "role" in records[0]:
        cause = "its records are not episodes. Log an object for each, with `messages` and `reward`"
        raise NotALog(path, cause)
    raise NotALog(path, f"found no episodes: {what_was_found(records[0], messages_key)}")


def _reader_of_record(record: Any, has_messages: bool) -> Reader | None:
    match record:
        case {"turns": list(), "task_id": _, "success": _} | {"format": "turns/1"}:
            return TurnLines
        case (
            {"traj": _, "task_id": _}
            | {"messages": _, "task_id": _, "info": {"task": {"actions": list()}}}
            | {"messages": _, "task_id": _, "info": {"reward_info": {"actions": list()}}}
        ):
            return TauBenchLog
        case dict() if simulation_in(record):
            return Tau2Results
        case dict() if has_messages:
            return TrajectoryLog if atif.is_trajectory(record) else MessageLog
        case {"turns": list(), "task_id": _}:  # so that the reader says what the record lacks
            return TurnLines
        case {"id": str(), "result": _}:
            return BfclResults
        case {"accuracy": _, "total_count": _}:
            return ScoreFile
    return None
