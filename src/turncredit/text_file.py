"""Read a user's text file, in whichever encoding their editor saved it."""

import json
from pathlib import Path

from turncredit.errors import InputError, naming_file


def read_bytes(path: Path, max_megabytes: int) -> bytes:
    """Read a user's file. One that is missing or larger than the limit is an InputError."""
    with naming_file(path), path.open("rb") as stream:
        content = stream.read(max_megabytes * 10**6 + 1)
    if len(content) > max_megabytes * 10**6:
        raise InputError(f"{path}: larger than the limit of {max_megabytes} MB")
    return content


def read_text(path: Path, max_megabytes: int) -> str:
    """Read a text file in Unicode or Windows-1252, unless it is binary, empty or too big."""
    content = read_bytes(path, max_megabytes)
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:  # Excel on Windows saves a CSV file so
        text = content.decode("cp1252", "backslashreplace")
    if "\0" in text:
        raise InputError(f"{path}: not a text file; save it as plain text in UTF-8")
    # Byte-order marks survive in the middle of files that were joined, and DOS ends one with ^Z.
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    return text
