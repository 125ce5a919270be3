"""Find the log files under some paths, and the files beside them, by their names alone."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from turncredit.errors import InputError

_CANDIDATE = re.compile(r".*\.(json|jsonl|ndjson|parquet|eval)(\.gz)?", re.IGNORECASE | re.DOTALL)
# τ²-bench's folder format has one of these files, and beside it a folder with a file an episode.
_INDEX_NAMES, _SIMULATIONS = {"results.json", "results.json.gz"}, "simulations"


def files_under(paths: Iterable[Path]) -> dict[Path, bool]:
    """Find the possible log files among `paths`, which are files, or folders to search.

    Each maps to True if it is itself in `paths`, and to False if it was only found in a folder.
    """
    found: dict[Path, tuple[Path, bool]] = {}
    for path in paths:
        if path.is_file():
            found[path.resolve()] = path, True
        elif not path.is_dir():
            cause = "not a regular file" if path.exists() else "no such file or folder"
            raise InputError(f"{path}: {cause}")
        elif files := list(_walk(path)):
            for file in files:
                found.setdefault(file.resolve(), (file, False))
        else:
            raise InputError(
                f"{path}: holds no .json, .jsonl, .parquet, .eval or gzipped such file"
            )
    return dict(found.values())


def files_read(paths: Iterable[Path]) -> list[Path]:
    """List every file that may be opened in reading the agent logs under `paths`.

    That includes the files that accompany a log, such as BFCL's file of verdicts for its results.
    """
    files = files_under(paths)
    finders = simulation_files, bfcl_counterparts, rollout_record, trial_result, _continuations
    return sorted({*files, *(other for file in files for find in finders for other in find(file))})


def simulation_files(results: Path) -> list[Path]:
    """List the episodes' files of a τ²-bench results.json that keeps them in simulations/."""
    folder = results.with_name(_SIMULATIONS)
    return list(_walk(folder)) if results.name in _INDEX_NAMES and folder.is_dir() else []


def bfcl_counterparts(file: Path) -> list[Path]:
    """List the BFCL score files that are named like a result file, or the reverse.

    A counterpart lies beside the file, or in a folder with `score` in place of `result`.
    """
    words = re.findall("result|score", file.name)
    if not words:
        return []
    word, other = words[-1], "score" if words[-1] == "result" else "result"
    name = other.join(file.name.removesuffix(".gz").rsplit(word, 1))
    parts = Path(os.path.abspath(file.parent)).parts  # noqa: PTH100
    twins = [
        Path(*parts[:index], part.replace(word, other), *parts[index + 1 :])
        for index, part in enumerate(parts)
        if word in part
    ]
    if not file.is_absolute():
        twins = [Path(os.path.relpath(twin)) for twin in twins]
    candidates = (folder / (name + end) for folder in (file.parent, *twins) for end in ("", ".gz"))
    return [candidate for candidate in candidates if os.path.isfile(candidate)]  # noqa: PTH113


def rollout_record(file: Path) -> list[Path]:
    """List the record.json that turncredit writes beside a Parquet file of episodes, if any."""
    record = file.with_name("record.json")
    return [record] if file.suffix == ".parquet" and record.is_file() else []


def trial_result(file: Path) -> list[Path]:
    """Find the result.json that holds the reward of a trajectory logged by the Harbor harness.

    For `TRIAL/agent/FILE` the list has `TRIAL/result.json`, if that exists. Otherwise it is empty.
    """
    folder = Path(os.path.abspath(file.parent))  # noqa: PTH100
    result = Path(os.path.normpath(file.parent / ".." / "result.json"))
    return [result] if folder.name == "agent" and result.is_file() else []


def _continuations(file: Path) -> list[Path]:
    """List the files `*trajectory.*.json` beside a trajectory file, which may hold its rest."""
    return list(file.parent.glob("*trajectory.*.json")) if "trajectory" in file.name else []


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        indexed = _SIMULATIONS if _INDEX_NAMES.intersection(names) else None
        folders[:] = sorted(f for f in folders if f != indexed and not f.startswith((".", "__")))
        files = (Path(parent, name) for name in sorted(names) if _CANDIDATE.fullmatch(name))
        yield from (file for file in files if not file.name.startswith(".") and file.is_file())
