"""Read BFCL's score files, which list only the failures, and find the one for a result file."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from turncredit.errors import InputError
from turncredit.logs.json_stream import records_in


class ScoreFile:
    """A BFCL score file: a heading with the totals, and then a line for each task that failed."""

    def __init__(self, path: Path) -> None:
        self.path, records, count = path, records_in(path), 0
        self.model: str | None = None
        self.failures: dict[str, str | None] = {}  # by task: a digest of the responses graded
        self.answers: dict[str, Any] = {}  # by failed task: the gold calls that graded it
        heading = next(records)
        for record in records:
            if isinstance(record, InputError):
                raise record  # a lost line would turn a failure into a pass
            if not (isinstance(record, dict) and "id" in record):
                raise InputError(f"{path}: a line of this BFCL score file has no `id`")
            count += 1
            # Early releases number the lines, and keep the task's id with its prompt.
            prompt = record.get("prompt")
            task = str(prompt.get("id", record["id"]) if isinstance(prompt, dict) else record["id"])
            graded = record.get("model_result_raw", record.get("model_result"))
            self.failures[task] = None if graded is None else result_digest(graded)
            self.answers[task] = record.get("possible_answer")
            self.model = record["model_name"] if isinstance(record.get("model_name"), str) else None
        self.total, correct = heading["total_count"], heading.get("correct_count")
        if not isinstance(self.total, int):
            raise InputError(f"{path}: `total_count` is not a whole number")
        if isinstance(correct, int) and count < (failed := self.total - correct):
            raise InputError(f"{path}: truncated: it lists {count} of its {failed} failures")

    def verdict(self, task_id: str, result: Any) -> bool | None:
        """Return whether this BFCL score file counts a task as passed.

        `result` is the model's responses to the task. Returns None if the file lists a failure with
        other responses, since the task was then run again after it was scored.
        """
        if self.failures.get(task_id) and self.failures[task_id] != result_digest(result):
            return None  # the episode was run again after it was scored
        return task_id not in self.failures


def result_digest(result: Any) -> str:
    """Hash a task's responses, to tell whether a score file graded these very ones."""
    return hashlib.sha256(json.dumps(result, sort_keys=True).encode()).hexdigest()[:16]


def score_file_for(
    digests: Mapping[str, str], candidates: Iterable[ScoreFile], named_alike: Iterable[Path]
) -> ScoreFile | None:
    """Find the score file that graded a result file, by the responses in its failures.

    Args:
        digests: The `result_digest` of each task's responses in the result file, by task id.
        candidates: The score files to choose from.
        named_alike: The paths at which BFCL would put the score file. They only break a tie.
    """
    named = {path.resolve() for path in named_alike}

    def fit(file: ScoreFile) -> tuple[float, bool]:
        same = [d == digests[task] for task, d in file.failures.items() if d and task in digests]
        is_named = file.path.resolve() in named
        if same:
            return sum(same) / len(same), is_named
        # With no response to compare, the file must at least be about just these episodes.
        is_whole = file.total == len(digests) and file.failures.keys() <= digests.keys()
        return float(is_named and is_whole), is_named

    # A file that graded fewer episodes does not say which of the others passed.
    best = max((file for file in candidates if file.total >= len(digests)), key=fit, default=None)
    return best if best and fit(best)[0] > 0.9 else None
