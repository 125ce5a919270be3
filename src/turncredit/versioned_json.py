"""JSON files that carry the name and version of their format."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from turncredit.errors import InputError


def to_json(content: Mapping[str, Any], format: str) -> bytes:
    return json.dumps({"format": format, **content}, indent=1, allow_nan=False).encode() + b"\n"


def read_json(path: Path, format: str) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON ({error})") from error
    found = content.pop("format", "unknown") if isinstance(content, dict) else "unknown"
    if found != format:
        raise InputError(f"{path}: its format is {found}; this release reads {format}")
    return dict(content)
