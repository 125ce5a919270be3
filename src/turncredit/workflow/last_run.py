"""The overrides of each scale's latest run, which may be unfinished and so have left no table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from turncredit.errors import InputError
from turncredit.provenance.atomic import write_atomically
from turncredit.provenance.lock import STATE
from turncredit.versioned_json import read_json, to_json

_FORMAT = "last_run/1"


def note_run(scale: str, overrides: Mapping[str, Any]) -> None:
    write_atomically(_file(scale), to_json({"overrides": overrides}, _FORMAT))


def last_overrides(scale: str) -> dict[str, Any]:
    try:
        return {**read_json(_file(scale), _FORMAT)["overrides"], "scale": scale}
    except InputError:
        return {"scale": scale}


def _file(scale: str) -> Path:
    return STATE / scale / "last_run.json"
