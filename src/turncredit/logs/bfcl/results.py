"""The reader of BFCL's multi-turn result files, which finds the release that a file is from."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from turncredit.benchmarks.bfcl.benchmark import BfclTasks
from turncredit.density.error_classes import ErrorClass
from turncredit.logs.bfcl import replay
from turncredit.logs.bfcl.first_error import error_class
from turncredit.logs.bfcl.scores import ScoreFile, result_digest, score_file_for
from turncredit.logs.faults import RESULT_DIFFERS, UNANSWERED, BadEpisode, NotALog
from turncredit.logs.files import bfcl_counterparts
from turncredit.logs.interface import Benchmarks, Log, MeasuredEpisode, measure_episode, release_in
from turncredit.logs.options import ReadOptions
from turncredit.wording import listed

_PACKAGES = {"V4": "bfcl_v4", "V3": "bfcl"}
_CATEGORY = "multi_turn_(base|miss_func|miss_param|long_context)"
_NAME_WEIGHT = 1.5  # a file's name outweighs one episode that happens to fit, and not two

_load_tasks = cache(lambda folder, category: BfclTasks(folder, [category]))


class BfclResults(Log):
    """Reads a BFCL result file, and grades each episode by running its logged tool calls again.

    The tasks come from the installed BFCL V3 or V4, whichever fits the file best. BFCL also revises
    tasks between releases, so an episode is skipped if the log shows that its task has changed. Not
    every change shows, so such a file's other episodes count only if their replay agrees with
    BFCL's own logged verdict.
    """

    def __init__(
        self, path: Path, benchmarks: Benchmarks, options: ReadOptions, scores: Sequence[ScoreFile]
    ) -> None:
        super().__init__(path, benchmarks, options)
        digests: dict[str, dict[str, str]] = defaultdict(dict)  # by category and task
        fits: Counter[str] = Counter()
        changed: set[str] = set()  # the releases in which the task of some episode is another
        has_logs = False
        for record in self.records():
            if category := _category(record):
                digests[category][record["id"]] = result_digest(record.get("result"))
                fits.update({release: self._fit(record, release) for release in _PACKAGES})
                changed.update(r for r in _PACKAGES if self._has_other_questions(record, r))
                has_logs |= bool(replay.turn_logs(record))
        if not digests:
            raise NotALog(path, "a BFCL result file, but of none of the four multi-turn categories")
        found = {c: score_file_for(digests[c], scores, bfcl_counterparts(path)) for c in digests}
        self.score_files = {category: file for category, file in found.items() if file}
        self.policy = next((file.model for file in self.score_files.values()), None)
        self.notes += (f"Its verdicts are from {file.path}." for file in self.score_files.values())
        if not self.score_files:
            unchecked = "" if has_logs else ", and no sign of which revision of the tasks it met"
            self.notes.append(f"No score file fits it, so it has no logged verdicts{unchecked}.")
        self._answers = {
            task: answer
            for category, file in self.score_files.items()
            for task, answer in file.answers.items()
            if answer and task in digests[category]
        }
        same_answers = {r: sum(self._has_answer(t, r) for t in self._answers) for r in _PACKAGES}
        self._version = self._choose_release({r: fits[r] + same_answers[r] for r in _PACKAGES})
        self.format = f"BFCL {self._version}"
        self.release = release_in(benchmarks(_PACKAGES[self._version]))
        has_other_answers = same_answers[self._version] < len(self._answers)
        self._is_other_revision = has_other_answers or self._version in changed
        named = re.findall(_CATEGORY, path.name.lower())
        if named and digests.keys() - named:
            held = listed(sorted(digests))
            self.notes.append(f"WARNING: its name says {named[0]}, but its tasks are of {held}.")

    def measure(self, record: Any) -> MeasuredEpisode:
        """Replay and grade one logged BFCL episode, and count its calls and state-changing turns.

        Raises `BadEpisode` if the model never answered, or if the record seems to be from another
        revision of its task than the installed one.
        """
        if not (category := _category(record)):
            raise BadEpisode("its id is not that of a multi-turn task")
        task_id, version = record["id"], self._version
        tasks = self._tasks(task_id, version)
        if task_id not in tasks.tasks:
            raise BadEpisode(f"{self.format} has no task of its id")
        if not replay.is_answered(record.get("result")):
            raise BadEpisode(UNANSWERED)
        other_revision = f"another revision of BFCL than the installed {self.release}"
        if self._has_other_questions(record, version) or not self._has_answer(task_id, version):
            raise BadEpisode(f"its questions or its gold calls are those of {other_revision}")

        episode, remarks = replay.replay_result(tasks, record)
        score_file = self.score_files.get(category)
        verdict = score_file.verdict(task_id, record["result"]) if score_file else None
        if verdict != episode.success or RESULT_DIFFERS in remarks:
            best_fit = max(self._fit(record, release) for release in _PACKAGES)
            if self._is_other_revision or best_fit > self._fit(record, version):
                cause = "no score file bears out its replay"
                raise BadEpisode(f"it seems to be from {other_revision}, and {cause}")
        error = ErrorClass.UNKNOWN
        if not episode.success:
            error = error_class(episode, replay.replay_reference(tasks, task_id))
        domain = f"bfcl_{version.lower()}"
        measured = measure_episode(episode, domain, remarks, error, k_counts_writes=True)
        measured.logged_success, measured.identity = verdict, f"{self.path}/{task_id}"
        return measured

    def _tasks(self, task_id: str, release: str) -> BfclTasks:
        """Load the tasks of BFCL's `release`, V3 or V4, in the category of `task_id`."""
        tasks: BfclTasks = _load_tasks(
            self.benchmarks(_PACKAGES[release]), _category({"id": task_id})
        )
        return tasks

    def _questions(self, record: Any, release: str) -> list[Any]:
        """Return the user messages that a logged episode's task has in BFCL's `release`.

        The list is empty if that release lacks the task, or the model never answered.
        """
        task = self._tasks(record["id"], release).tasks.get(record["id"])
        return task["question"] if task and replay.is_answered(record.get("result")) else []

    def _fit(self, record: Any, release: str) -> int:
        """Count the signs that a logged episode was played on BFCL's `release`, V3 or V4.

        Each logged user message that matches the release's is one, and so is an equal number of
        turns.
        """
        if not (questions := self._questions(record, release)):
            return 0
        has_all_turns = len(record["result"]) == len(questions)
        return sum(replay.same_questions(record, questions)) + has_all_turns

    def _has_other_questions(self, record: Any, release: str) -> bool:
        """Whether a logged episode has other user messages, or more, than its task in `release`."""
        questions = self._questions(record, release)
        has_more_turns = bool(questions) and len(record["result"]) > len(questions)
        return has_more_turns or not all(replay.same_questions(record, questions))

    def _has_answer(self, task_id: str, release: str) -> bool:
        """Whether a task's reference solution in BFCL's `release` is the one that graded the log.

        The latter is taken from BFCL's score file. If that does not show it, the answer is True.
        """
        installed = self._tasks(task_id, release).answers.get(task_id)
        return bool(self._answers.get(task_id, installed) == installed)

    def _choose_release(self, fits: Mapping[str, int]) -> str:
        """Decide whether the file is of BFCL V3 or V4, by its name and the evidence in `fits`.

        `fits` counts the signs of each release in the content. Any doubt is added to the file's
        notes.
        """
        name = self.path.name.upper()
        named = re.findall(r"BFCL.?(V\d+)", name) or re.findall(r"(?<![A-Z])V[34](?!\d)", name)
        weights = {r: fit + (_NAME_WEIGHT if r in named else 0) for r, fit in fits.items()}
        release = max(weights, key=weights.__getitem__)
        conflict = f"WARNING: its name says {named[0]}" if named else ""
        if len(set(weights.values())) == 1:
            self.notes.append(
                f"{conflict}{'. ' if named else ''}Nothing in it tells V3 from V4, so V4 is "
                "assumed. If that is wrong, put `BFCL_v3` in the file's name."
            )
        elif named and release not in named:
            graded = f"its content fits {release} best, and it is graded as that"
            self.notes.append(f"{conflict}, but {graded}.")
        elif len(set(fits.values())) == 1:
            self.notes.append(f"Only its name says that it is {release}.")
        return release


def _category(record: Any) -> str | None:
    """Return the BFCL multi-turn category that begins a record's task id, or None if none does."""
    task_id = str(record.get("id")) if isinstance(record, dict) else ""
    match = re.fullmatch(rf"{_CATEGORY}_\d+", task_id)
    return match[1] if match else None
