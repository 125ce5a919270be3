"""Tell a file's format from its content."""

from collections.abc import Sequence
from enum import Enum, auto
from itertools import islice
from pathlib import Path
from typing import Any

from turncredit.formats import format_of
from turncredit.logs.bfcl.results import BfclResults
from turncredit.logs.bfcl.scores import Scores, is_score_heading
from turncredit.logs.conversation import conversation_key, what_was_found
from turncredit.logs.dialects import atif, inspect_ai
from turncredit.logs.interface import Benchmarks, Log, NotALog
from turncredit.logs.json_stream import MalformedJson, open_json
from turncredit.logs.messages import MessageLog
from turncredit.logs.options import ReadOptions
from turncredit.logs.own_formats import Rollouts, TurnLines
from turncredit.logs.stated import RECORDS_TRIED, is_parquet, renamed, rows_in
from turncredit.logs.tau.tau2_results import Tau2Results, read_header, simulation_in
from turncredit.logs.tau.tau_bench import TauBenchLog


class Kind(Enum):
    TAU2 = auto()
    TAU_BENCH = auto()
    BFCL_RESULTS = auto()
    BFCL_SCORES = auto()
    ROLLOUTS = auto()
    TURN_LINES = auto()
    MESSAGES = auto()
    ATIF = auto()


def kind_of(path: Path, reading: ReadOptions) -> Kind:
    """By its content, whatever its name."""
    with open_json(path, check_size=True) as stream:
        if inspect_ai.evaluation_in(path):
            return Kind.MESSAGES
        first = None if is_parquet(path) else stream.peek()
        if first == "":
            raise NotALog(path, "the file is empty")
        if first and first not in "{[" and not stream.skip_to_next_record():
            raise NotALog(path, "not JSON")
    if first is None and (stored := format_of(path)) != "unknown":
        if not stored.startswith("episodes/"):
            raise NotALog(path, "a Parquet file of turncredit's, but not of its episodes")
        return Kind.ROLLOUTS
    if first and read_header(path).is_results:
        return Kind.TAU2
    records, given = [], reading.fields.get("messages")
    try:
        for record in islice(rows_in(path), RECORDS_TRIED):
            has_messages = conversation_key([record], given) is not None
            kind = _kind_of_record(renamed(record, reading.fields), has_messages)
            if first is None and kind not in (None, Kind.TURN_LINES, Kind.MESSAGES, Kind.ATIF):
                raise NotALog(path, "a benchmark's results as Parquet. Replay needs their JSON")
            # A benchmark's own record of a failed run can look like bare messages.
            if kind not in (None, Kind.MESSAGES):
                return kind
            records.append(record)
    except MalformedJson as error:
        if error.truncated:
            raise
        records.append(error)
    if conversation_key(records, given):
        return Kind.MESSAGES
    if records and isinstance(records[0], MalformedJson):
        raise NotALog(path, records[0].cause)
    if not records:
        raise NotALog(path, "it holds no episode")
    if not isinstance(records[0], dict) or "role" in records[0]:
        cause = "its records are not episodes. Log an object for each, with `messages` and `reward`"
        raise NotALog(path, cause)
    raise NotALog(path, f"found no episodes: {what_was_found(records[0], given)}")


def open_log(
    path: Path, kind: Kind, scores: Sequence[Scores], benchmarks: Benchmarks, reading: ReadOptions
) -> Log:
    """The reader for a file of this kind."""
    match kind:
        case Kind.TAU2:
            return Tau2Results(path, read_header(path), benchmarks)
        case Kind.TAU_BENCH:
            return TauBenchLog(path, benchmarks)
        case Kind.BFCL_RESULTS:
            return BfclResults(path, scores, benchmarks)
        case Kind.ROLLOUTS:
            return Rollouts(path)
        case Kind.MESSAGES | Kind.ATIF:
            return MessageLog(path, reading)
    return TurnLines(path, reading)


def _kind_of_record(record: Any, has_messages: bool) -> Kind | None:
    match record:
        case {"turns": list(), "task_id": _, "success": _} | {"format": "turns/1"}:
            return Kind.TURN_LINES
        case (
            {"traj": _, "task_id": _}
            | {"messages": _, "task_id": _, "info": {"task": {"actions": list()}}}
            | {"messages": _, "task_id": _, "info": {"reward_info": {"actions": list()}}}
        ):
            return Kind.TAU_BENCH
        case dict() if simulation_in(record):
            return Kind.TAU2
        case dict() if has_messages:
            return Kind.ATIF if atif.is_trajectory(record) else Kind.MESSAGES
        case {"turns": list(), "task_id": _}:  # so that its reader says what it lacks
            return Kind.TURN_LINES
        case {"id": str(), "result": _}:
            return Kind.BFCL_RESULTS
    return Kind.BFCL_SCORES if is_score_heading(record) else None
