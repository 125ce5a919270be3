"""Read Inspect's evaluation logs: one JSON document, or a `.eval` archive with a file a sample."""

import json
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo

import pyarrow as pa

from turncredit.errors import InputError
from turncredit.logs import json_stream
from turncredit.logs.faults import BadEpisode, NotALog
from turncredit.logs.records import PARQUET, ZIP, decoded, starts_with
from turncredit.wording import listed

# Inspect's grades, as numbers. The letters stand for correct, incorrect, partial and no answer.
GRADES = {"C": 1.0, "I": 0.0, "P": 0.5, "N": 0.0, "yes": 1.0, "no": 0.0}

_HEADERS = ("header.json", "_journal/start.json")  # a run that was killed has only the second
_LISTS = ("samples", "reductions", "tags")  # any other list shows that it is no such log
_ZSTANDARD = 93
_NAME_LENGTHS_AT = 26  # in a member's local header, which the name and an extra field follow


def evaluation_in(path: Path) -> dict[str, Any] | None:
    """Return an Inspect log's `eval`, which names the task and model, or None for another file."""
    found = None
    if starts_with(path, ZIP):
        header = next(_members(path, _HEADERS), None)
        if not isinstance(header, dict):
            raise NotALog(path, "an archive, but no log of Inspect's. Unpack it first")
        found = header.get("eval")
    elif not starts_with(path, PARQUET):
        with json_stream.open_json(path) as stream, suppress(json_stream.MalformedJson):
            for key in stream.keys():  # noqa: SIM118
                if stream.peek() == "[":
                    if key not in _LISTS:
                        break
                    stream.skip_value()
                elif isinstance(value := stream.value(), dict) and key == "eval":
                    found = value
                    break
    return found if isinstance(found, dict) and {"task", "model"} <= found.keys() else None


def samples_in(path: Path) -> Iterator[Any]:
    """Yield a record for each sample and epoch of an Inspect log."""
    if starts_with(path, ZIP):
        return _members(path, ("samples/",))
    return json_stream.records_under(path, "samples")


def is_sample(record: Any) -> bool:
    """Whether a record is a scored sample that was exported from an Inspect log."""
    return isinstance(record, dict) and {"id", "epoch", "messages", "scores"} <= record.keys()


def only_score(sample: dict[str, Any], path: Path) -> Any:
    """Return the score of a sample in an Inspect AI evaluation log, or None if it has none.

    If it has several, raises InputError with the options by which the user can choose one.
    """
    scorers, scores = decoded(sample.get("scores")), dict[str, Any]()
    if not isinstance(scorers, dict):
        return None
    for name, score in scorers.items():
        value = score.get("value") if isinstance(score, dict) else None
        if isinstance(value, dict):
            scores |= {f"scores.{name}.value.{part}": value[part] for part in value}
        elif value is not None:
            scores[f"scores.{name}.value"] = value
    if len(scores) > 1:
        options = listed([f"--field reward={key[:80]}" for key in scores], 4, " or ")
        raise InputError(f"{path}: its samples have several scores. Choose with {options}")
    return next(iter(scores.values()), None)


def _members(path: Path, prefixes: tuple[str, ...]) -> Iterator[Any]:
    """Yield the JSON of each file in an archive whose name begins with one of the prefixes."""
    try:
        with ZipFile(path) as archive:
            # A sample that was run again is appended under its old name.
            latest = {m.filename: m for m in archive.infolist() if m.filename.startswith(prefixes)}
            json_stream.refuse_large_file(path, sum(m.file_size for m in latest.values()))
            for member in (member for member in latest.values() if not member.is_dir()):
                json_stream.refuse_large_value(f"{path}: {member.filename}", member.file_size)
                content = _content(path, archive, member)
                try:
                    yield json.loads(content)
                except (ValueError, RecursionError):
                    yield BadEpisode("its file in the archive is not valid JSON")
    except (BadZipFile, zlib.error, OSError, EOFError, RuntimeError) as error:
        raise InputError(f"{path}: a truncated or damaged archive ({error})") from error


def _content(path: Path, archive: ZipFile, member: ZipInfo) -> bytes:
    if member.compress_type != _ZSTANDARD:
        with archive.open(member) as stream:
            return stream.read(member.file_size)
    with path.open("rb") as file:  # zipfile reads Zstandard only from Python 3.14
        file.seek(member.header_offset + _NAME_LENGTHS_AT)
        file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
        packed = pa.BufferReader(file.read(member.compress_size))
    content: bytes = pa.CompressedInputStream(packed, "zstd").read(member.file_size)
    if zlib.crc32(content) != member.CRC:
        raise BadZipFile(f"bad CRC-32 for {member.filename}")
    return content
