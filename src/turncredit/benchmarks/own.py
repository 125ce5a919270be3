"""Adapt a user's benchmark file to the interface that the built-in benchmarks have."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from turncredit.benchmarks.catalogue import TaskSource
from turncredit.benchmarks.interface import Action, Briefing, Grade, Step, TaskFacts, UserMessage
from turncredit.environment import Environment, ToolError
from turncredit.episodes.record import Call
from turncredit.errors import InputError
from turncredit.formats import read_json
from turncredit.user_code import blaming, load_keyed

POINTER_FILE, POINTER_FORMAT = "benchmark.json", "benchmark/1"


def load(folder: Path, source: TaskSource) -> "OwnBenchmark":
    """Load a user's own benchmark from the Python file that `folder`/benchmark.json points to."""
    return OwnBenchmark(**read_json(folder / POINTER_FILE, POINTER_FORMAT))


class OwnBenchmark:
    """Adapts a benchmark that a user wrote, in the Python file `file`, to our interface.

    `sources` and `files` hold the expected hashes of its code and data files, so that results are
    not cached under an outdated version. `folders` are the data folders whose contents it may list.
    """

    def __init__(
        self,
        file: str,
        sources: Mapping[str, str],
        files: Mapping[str, str] = {},
        folders: Sequence[str] = (),
    ) -> None:
        self._module = load_keyed(file, sources, files=files, folders=folders)
        self._file = str(Path(file))

    def task_facts(self) -> Mapping[str, TaskFacts]:
        """Return an entry for each task id that the user's `tasks()` lists.

        No task counts as a variant of another, so any may be held out while another is trained on.
        """
        with blaming(self._file):
            ids = list(self._module.tasks())
            for task_id, count in Counter(ids).items():
                if count > 1 or not isinstance(task_id, str):
                    raise ValueError(f"tasks() must give distinct strings, but gave {task_id!r}")
        return {task_id: TaskFacts(family=task_id) for task_id in ids}

    def environment(self, task_id: str) -> "OwnEpisode":
        """Start a fresh episode of a task, by calling `start` in the user's benchmark file."""
        return OwnEpisode(self._file, task_id, self._module.start)

    def reference(self, task_id: str) -> Sequence[Step]:
        """Raise InputError, since a user's benchmark file has no reference solutions."""
        raise InputError(f"{self._file}: a user's benchmark has no gold calls to give an oracle")


class OwnEpisode:
    """Runs one episode on the environment that a user wrote in their own benchmark file.

    An exception in their code is reported as an error that names the file and the task.
    """

    user_briefing, exhausted = None, False

    def __init__(self, file: str, task_id: str, start: Any) -> None:
        self._guarded = partial(blaming, file, lambda _: f" (task {task_id})")
        self._progress: list[float] = []
        with self._guarded():
            self._inner: Environment = start(task_id)
            if not isinstance(self._inner, Environment):
                raise TypeError(f"start() must give an Environment, but gave {self._inner!r:.60}")
            self.briefing = Briefing(self._inner.system, list(map(_schema, self._inner.tools)))
            self._answer = self._reply(None)
            if self._answer is None or self._score():
                raise ValueError("an episode starts with words from reply(None), and progress() 0")

    def fixed_message(self) -> UserMessage | None:
        """Return the simulated user's latest message, or None if the user has ended the episode."""
        return None if self._answer is None else UserMessage(self._answer)

    def hear(self, speech: str, hands_over: bool) -> None:
        """Give the agent's message to the user-written environment, and keep the reply for later.

        That happens only if `hands_over`: the message has no tool call, so the user speaks next.
        """
        if hands_over:
            with self._guarded():
                self._answer = self._reply(speech)

    def execute(self, action: Action) -> Call:
        """Run a tool call. An unknown tool or a missing argument is an error for the agent."""
        arguments = json.dumps(action.arguments)
        with self._guarded():
            try:
                self._check(action)
                result, error = self._inner.call(action.name, json.loads(arguments)), False
            except ToolError as refusal:
                result, error = f"Error: {refusal}", True
            text = result if isinstance(result, str) else json.dumps(result)
            return Call(action.name, arguments, text, error, action.name in self._inner.writes)

    def end_turn(self) -> str:
        """Record the score after an agent turn, and return the hash of the environment's state."""
        with self._guarded():
            self._progress.append(self._score())
            return hashlib.sha256(ascii(self._inner.state()).encode()).hexdigest()[:16]

    def grade(self, finished: bool) -> Grade:
        """Score the episode with the user-written environment's `progress()` and `success()`.

        The first gives partial credit. Success also needs `finished`: no limit cut the episode
        short.
        """
        with self._guarded():
            score, solved = self._score(), bool(self._inner.success())
        return Grade(solved, finished and solved, score, score, tuple(self._progress))

    def _check(self, action: Action) -> None:
        schemas = {tool["name"]: tool["parameters"] for tool in self.briefing.tools}
        if action.name not in schemas:
            raise ToolError(f"there is no tool {action.name}")
        for name in schemas[action.name].get("required", ()):
            if name not in action.arguments:
                raise ToolError(f"{action.name} needs the argument {name}")

    def _reply(self, speech: str | None) -> str | None:
        answer = self._inner.reply(speech)
        if not isinstance(answer, str | None):
            raise TypeError(f"reply() must give text or None, but gave {answer!r:.60}")
        return answer

    def _score(self) -> float:
        if not 0 <= (score := float(self._inner.progress())) <= 1:
            raise ValueError(f"progress() must be from 0 to 1, but is {score}")
        return score


def _schema(tool: Mapping[str, Any]) -> Mapping[str, Any]:
    """Fill in a tool's missing fields, and unwrap it from the form that chat APIs use."""
    tool = tool.get("function", tool)
    bare = {"name": tool["name"], "description": "", "parameters": {"type": "object"}}
    return bare | dict(tool)
