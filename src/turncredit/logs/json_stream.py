"""Read JSON a value at a time, so that memory follows the largest episode and not the file.

The standard decoder does the parsing. Unlike streaming parsers, it takes the NaN and the lone
surrogates that Python programs write.
"""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from turncredit.errors import InputError

MAX_FILE_GIGABYTES = 2
MAX_VALUE_MEGABYTES = 50
MAX_NESTING = 200

_CHUNK = 1 << 20
_LONGEST_TOKEN = 32  # so near the buffer's end, a number or a literal may be cut in two
_SPACE = re.compile(r"[ \t\r\n\ufeff\x1a]*")  # joined files keep their byte-order marks
_DECODER = json.JSONDecoder()


class MalformedJson(InputError):
    """A file is not valid JSON. `truncated` says whether it only breaks off early."""

    def __init__(self, path: Path, cause: str, truncated: bool = False) -> None:
        super().__init__(f"{path}: {cause}")
        self.cause, self.truncated = cause, truncated


@contextmanager
def open_json(path: Path, check_size: bool = False) -> Iterator["JsonStream"]:
    """Open a JSON file, gzipped or not, as a stream. A file past the size limit is refused.

    The limit holds for the unpacked size too if `check_size` is set, which costs one more pass.
    """
    try:
        refuse_large_file(path, path.stat().st_size)
        with path.open("rb") as file:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            raw: Any = gzip.open(file) if packed else file  # noqa: SIM115
            if packed and check_size:  # unpacking is many times faster than parsing
                while raw.read(_CHUNK):
                    refuse_large_file(path, raw.tell())
                raw.seek(0)
            with io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), "replace") as text:
                yield JsonStream(path, text)
    except EOFError as error:
        raise InputError(f"{path}: truncated: its gzip data ends early") from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path}: its gzip data is damaged ({error})") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


class JsonStream:
    """A cursor in a JSON text, which reads whole values or steps into arrays and objects."""

    def __init__(self, path: Path, text: IO[str]) -> None:
        self._path, self._text = path, text
        self._buffer, self._position = "", 0
        self._lines_dropped = self._characters_read = 0
        self._ended = False

    def peek(self) -> str:
        """Return the next character that is not white space, or "" at the end of the text."""
        start = self._characters_read
        while True:
            self._position = _SPACE.match(self._buffer, self._position).end()  # type: ignore[union-attr]
            if self._position < len(self._buffer) or self._ended:
                return self._buffer[self._position : self._position + 1]
            self._refuse_past_limit(self._characters_read - start)
            self._fill()

    def value(self) -> Any:
        """Read the next JSON value whole, or raise `MalformedJson`."""
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._position)
                if self._ended or end + _LONGEST_TOKEN < len(self._buffer):
                    break
            except json.JSONDecodeError as error:
                at_end = len(self._buffer[error.pos :].rstrip()) <= _LONGEST_TOKEN
                open_string = error.msg.startswith("Unterminated string")
                if self._ended or not (at_end or open_string):
                    raise self._malformed(error, open_string) from None
            except ValueError:
                raise self._unexpected("a number is too long") from None
            except RecursionError:
                raise self._too_deep() from None
            self._refuse_long_text(len(self._buffer) - _LONGEST_TOKEN)
            self._fill()
        self._refuse_long_text(end)
        openings = sum(self._buffer.count(bracket, self._position, end) for bracket in "[{")
        if openings > MAX_NESTING and _is_deeper(value, MAX_NESTING):
            raise self._too_deep()
        self._position = end
        return value

    def items(self) -> Iterator[Any]:
        """Yield the elements of the JSON array that comes next."""
        for _ in self._separated("[", "]"):
            yield self.value()

    def keys(self) -> Iterator[str]:
        """Yield the keys of the JSON object that comes next. The caller must read each value."""
        for _ in self._separated("{", "}"):
            if self.peek() != '"':
                raise self._unexpected("expected a name in double quotes")
            key = self.value()
            self._take(":")
            yield key

    def skip_value(self) -> None:
        """Pass over the next JSON value, an element at a time if it is an array."""
        for _ in self.items() if self.peek() == "[" else [self.value()]:
            pass

    def skip_to_next_record(self) -> bool:
        """Pass over a broken line of JSON Lines, and return whether another record follows."""
        while (found := self._buffer.find("\n{", self._position)) < 0 and not self._ended:
            self._refuse_past_limit(len(self._buffer) - self._position)
            self._fill()
        self._position = len(self._buffer) if found < 0 else found
        return found >= 0

    def _separated(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self.peek() != closing:
            yield
            while self.peek() == ",":
                self._position += 1
                yield
        self._take(closing)

    def _take(self, character: str) -> None:
        if self.peek() != character:
            raise self._unexpected(f"expected {character!r}")
        self._position += 1

    def _fill(self) -> None:
        """Read on, at least doubling the unparsed text, so that retrying a long value is linear."""
        self._lines_dropped += self._buffer.count("\n", 0, self._position)
        unread = self._buffer[self._position :]
        room = MAX_VALUE_MEGABYTES * 10**6 + 1 - len(unread)
        more = self._text.read(max(_CHUNK, min(len(unread), room)))
        self._characters_read += len(more)
        if "\0" in more:
            raise InputError(f"{self._path}: not a text file, or damaged. Unpack an archive first")
        self._buffer, self._position, self._ended = unread + more, 0, not more

    def _refuse_long_text(self, end: int) -> None:
        """Refuse the buffered value that reaches to `end`, if its UTF-8 is past the size limit."""
        if 4 * (end - self._position) > MAX_VALUE_MEGABYTES * 10**6:  # 4 bytes a character at most
            self._refuse_past_limit(len(self._buffer[self._position : end].encode()))

    def _refuse_past_limit(self, size: int) -> None:
        if size > MAX_VALUE_MEGABYTES * 10**6:
            refuse_large_value(f"{self._path}: line {self._line(self._position)}", size)

    def _too_deep(self) -> InputError:
        cause = f"nested deeper than the limit of {MAX_NESTING} levels"
        return InputError(f"{self._path}: line {self._line(self._position)}: {cause}")

    def _malformed(self, error: json.JSONDecodeError, open_string: bool) -> MalformedJson:
        rest = self._buffer[error.pos :].strip()
        begun = self._buffer[self._position : self._position + 1] in '{["'
        # What is left of a cut literal, number or escape has no space or punctuation in it.
        if self._ended and (open_string or (begun and re.fullmatch(r"[\w.+\\-]*", rest))):
            return self._truncated()
        cause = f"line {self._line(error.pos)}: not valid JSON ({error.msg.removesuffix(' at')})"
        return MalformedJson(self._path, cause)

    def _unexpected(self, cause: str) -> MalformedJson:
        if not self.peek():
            return self._truncated()
        line = self._line(self._position)
        return MalformedJson(self._path, f"line {line}: not valid JSON ({cause})")

    def _truncated(self) -> MalformedJson:
        line = self._line(len(self._buffer.rstrip()))
        return MalformedJson(self._path, f"truncated: the JSON breaks off at line {line}", True)

    def _line(self, position: int) -> int:
        return self._lines_dropped + self._buffer.count("\n", 0, position) + 1


def records_in(path: Path) -> Iterator[Any]:
    """Yield the records of a JSON array or of JSON Lines. A broken line yields `MalformedJson`."""
    with open_json(path) as stream:
        count = 0
        while first := stream.peek():
            if first == "[" and count == 0:
                yield from stream.items()
                continue
            try:
                record = stream.value()
            except MalformedJson as error:
                if not stream.skip_to_next_record() and (error.truncated or count == 0):
                    raise
                record = error
            count += 1
            yield record


def records_under(path: Path, wanted_key: str) -> Iterator[Any]:
    """Yield the elements of the array under one key, in a file that is a single JSON object."""
    with open_json(path) as stream:
        for key in stream.keys():  # noqa: SIM118
            if key == wanted_key and stream.peek() == "[":
                yield from stream.items()
            else:
                stream.skip_value()
        if stream.peek():
            raise InputError(f"{path}: text follows the log. Keep one run a file")


def refuse_large_file(path: Path, size: int) -> None:
    """Refuse a log that has too many bytes once it is unpacked."""
    if size > MAX_FILE_GIGABYTES * 10**9:
        raise InputError(f"{path}: larger than the limit of {MAX_FILE_GIGABYTES} GB. Split it")


def refuse_large_value(where: str, size: int) -> None:
    """Refuse an episode, or any other one value of a log, that has too many bytes."""
    if size > MAX_VALUE_MEGABYTES * 10**6:
        cause = f"one episode or value is larger than the limit of {MAX_VALUE_MEGABYTES} MB"
        raise InputError(f"{where}: {cause}")


def _is_deeper(value: Any, limit: int) -> bool:
    """Whether a value has lists and dicts nested more than `limit` deep."""
    level = [value] if type(value) in (dict, list) else []
    for _ in range(limit):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return False
    return True
