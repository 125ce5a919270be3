"""The multi-turn tasks of one release of BFCL, with their answers, as a chat model sees them."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from turncredit.benchmarks.bfcl.backends import Backends
from turncredit.benchmarks.bfcl.environment import BfclEnvironment
from turncredit.benchmarks.catalogue import TaskSource
from turncredit.benchmarks.importing import import_from
from turncredit.benchmarks.interface import Action, Briefing, Step, TaskFacts, Tool, UserMessage
from turncredit.benchmarks.python_calls import parse_python_calls
from turncredit.benchmarks.transcript import gold_steps

# BFCL appends this in a module that needs its providers' packages to import.
_LANGUAGE_HINT = " Note that the provided function is in Python 3 syntax."


class BfclTasks:
    """The multi-turn tasks and reference solutions in some categories of one BFCL release."""

    def __init__(self, folder: Path, categories: Sequence[str]) -> None:
        self.folder = folder
        prefix = import_from(folder, "bfcl_eval.constants.category_mapping").VERSION_PREFIX
        files = [f"{prefix}_multi_turn_{category}.json" for category in categories]
        self.tasks = {task["id"]: task for file in files for task in data_lines(folder, file)}
        self.answers: dict[str, list[list[str]]] = {
            answer["id"]: answer["ground_truth"]
            for file in files
            for answer in data_lines(folder, f"possible_answer/{file}")
        }

    def gold(self, task_id: str) -> list[list[Action]]:
        """Return a task's gold (reference-solution) calls, in a list for each user message.

        The list is empty where the request cannot be met yet, since a tool or a parameter is
        missing.
        """
        task = self.tasks[task_id]
        parameters = Backends.parameters(self.folder, task)
        return [
            [action for text in turn for action in parse_python_calls(text, parameters)]
            for turn in self.answers[task_id][: len(task["question"])]
        ]

    def reference(self, task_id: str) -> Sequence[Step]:
        """Return a task's reference solution as agent turns to replay.

        Each call has a turn of its own, and the reply "Done." closes the answer to each user
        message.
        """
        return gold_steps(self.gold(task_id), "Done.")

    def graded_turns(self, task_id: str) -> int:
        """Count the task's graded user turns, in which the reference solution makes calls."""
        return sum(map(bool, self.answers[task_id]))


def scenario_of(task_id: str) -> str:
    """Return the number that ends a BFCL task's id: "12" for `multi_turn_base_12`.

    Tasks with the same number, in different categories, are variants of one scenario.
    """
    return task_id.rpartition("_")[2]


def data_lines(folder: Path, name: str) -> list[Mapping[str, Any]]:
    """Read the records of one of BFCL's data files, which have a JSON object on each line."""
    lines = (folder / "bfcl_eval" / "data" / name).read_bytes().splitlines()
    return [json.loads(line) for line in lines if line.strip()]


def load(folder: Path, source: TaskSource) -> "BfclBenchmark":
    """Load BFCL's tasks in the chosen categories, from the benchmark's unpacked wheel."""
    return BfclBenchmark(folder, source.categories)


class BfclConversation(BfclEnvironment):
    """One episode of a BFCL task with a chat model: its prompt, tools and user messages."""

    user_briefing = None

    def __init__(
        self, tasks: BfclTasks, task_id: str, briefing: Briefing, messages: Sequence[UserMessage]
    ) -> None:
        task, graded = tasks.tasks[task_id], tasks.graded_turns(task_id)
        super().__init__(tasks.folder, task, tasks.gold(task_id), graded)
        self.briefing, self._messages = briefing, messages

    def fixed_message(self) -> UserMessage | None:
        """Return the user's next scripted message, or None after the last."""
        return next(iter(self._messages[self.answered :]), None)


class BfclBenchmark(BfclTasks):
    """BFCL's multi-turn tasks, with the prompts and tool descriptions that a chat model needs."""

    def __init__(self, folder: Path, categories: Sequence[str]) -> None:
        super().__init__(folder, categories)
        self._prompts = import_from(folder, "bfcl_eval.constants.default_prompts")
        mapping = import_from(folder, "bfcl_eval.constants.category_mapping")
        self._tools = {
            name: data_lines(folder, f"multi_turn_func_doc/{file}")
            for name, file in mapping.MULTI_TURN_FUNC_DOC_FILE_MAPPING.items()
        }

    def task_facts(self) -> Mapping[str, TaskFacts]:
        """Return, for each task's id, what is needed to split training tasks from held-out ones.

        That is the scenario that the task is a variant of, and whether any episode could pass it.
        """
        return {
            task_id: TaskFacts(scenario_of(task_id), gradable=self._is_whole(task_id))
            for task_id in self.tasks
        }

    def environment(self, task_id: str) -> BfclConversation:
        """Start a fresh episode of a task. A tool that BFCL withholds comes in a later message."""
        task = self.tasks[task_id]
        tools = {t["name"]: t for name in task["involved_classes"] for t in self._tools[name]}
        messages = []
        for index, question in enumerate(task["question"]):
            withheld = task.get("missed_function", {}).get(str(index), [])
            text = "\n".join(message["content"] for message in question)
            late = [tools.pop(name) for name in withheld if name in tools]
            messages.append(UserMessage(text) if text and not late else self._offer(text, late))
        docs = [{**d, "description": d["description"] + _LANGUAGE_HINT} for d in tools.values()]
        prompt = self._prompts.DEFAULT_SYSTEM_PROMPT.format(functions=docs)
        briefing = Briefing("", list(map(_schema, tools.values())), prompt)
        return BfclConversation(self, task_id, briefing, messages)

    def _offer(self, text: str, docs: list[Mapping[str, Any]]) -> UserMessage:
        """Build the user message that hands the agent tools which were withheld until now."""
        plain = self._prompts.DEFAULT_USER_PROMPT_FOR_ADDITIONAL_FUNCTION_FC
        listing = self._prompts.DEFAULT_USER_PROMPT_FOR_ADDITIONAL_FUNCTION_PROMPTING
        return UserMessage(text or plain, list(map(_schema, docs)), listing.format(functions=docs))

    def _is_whole(self, task_id: str) -> bool:
        """Whether a task has a user message for each turn of its reference solution.

        Only multi_turn_base_154 does not, and so nothing can pass it.
        """
        return len(self.answers[task_id]) == len(self.tasks[task_id]["question"])


def _schema(doc: Mapping[str, Any]) -> Tool:
    """Convert BFCL's description of a tool, which names types as Python does, to JSON Schema."""
    parameters = json.dumps(doc["parameters"])
    for python, schema in (("dict", "object"), ("float", "number")):
        parameters = parameters.replace(f'"type": "{python}"', f'"type": "{schema}"')
    named = {key: doc[key] for key in ("name", "description")}
    return named | {"parameters": json.loads(parameters)}
