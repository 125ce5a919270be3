"""BFCL V3's multi-turn tasks."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from turncredit.benchmarks.bfcl.backends import EVALUATION, Backends
from turncredit.benchmarks.bfcl.environment import BfclEnvironment, UserTurn
from turncredit.benchmarks.importing import import_from
from turncredit.benchmarks.interface import Action, Briefing, Step, TaskFacts, Tool, UserMessage
from turncredit.benchmarks.python_calls import parse_python_calls

# BFCL appends this in a module that needs its providers' packages to import.
_LANGUAGE_HINT = " Note that the provided function is in Python 3 syntax."


def load(folder: Path, settings: Mapping[str, Any]) -> "BfclBenchmark":
    return BfclBenchmark(folder, settings.get("categories", ["base"]))


class BfclBenchmark:
    def __init__(self, folder: Path, categories: Sequence[str]) -> None:
        self._folder = folder
        self._checker = import_from(folder, f"{EVALUATION}.multi_turn_checker")
        self._prompts = import_from(folder, "bfcl_eval.constants.default_prompts")
        mapping = import_from(folder, "bfcl_eval.constants.category_mapping")
        data = folder / "bfcl_eval" / "data"
        self._tools = {
            name: _lines(data / "multi_turn_func_doc" / file)
            for name, file in mapping.MULTI_TURN_FUNC_DOC_FILE_MAPPING.items()
        }
        files = [f"{mapping.VERSION_PREFIX}_multi_turn_{category}.json" for category in categories]
        self.tasks = {task["id"]: task for file in files for task in _lines(data / file)}
        self.answers: dict[str, list[list[str]]] = {
            answer["id"]: answer["ground_truth"]
            for file in files
            for answer in _lines(data / "possible_answer" / file)
        }

    def task_facts(self) -> Mapping[str, TaskFacts]:
        """The four categories are variants of the same 200 scenarios."""
        return {
            task_id: TaskFacts(task_id.rpartition("_")[2], gradable=self._is_whole(task_id))
            for task_id in self.tasks
        }

    def environment(self, task_id: str) -> BfclEnvironment:
        task = self.tasks[task_id]
        tools = {t["name"]: t for name in task["involved_classes"] for t in self._tools[name]}
        backends = Backends(self._folder, task)
        user_turns = []
        for index, gold in enumerate(self._gold(task_id, backends)):
            withheld = task.get("missed_function", {}).get(str(index), [])
            text = "\n".join(message["content"] for message in task["question"][index])
            message = UserMessage(
                text or self._prompts.DEFAULT_USER_PROMPT_FOR_ADDITIONAL_FUNCTION_FC,
                [_schema(tools.pop(name)) for name in withheld if name in tools],
            )
            user_turns.append(UserTurn(message, gold))
        docs = [
            doc | {"description": doc["description"] + _LANGUAGE_HINT} for doc in tools.values()
        ]
        prompt = self._prompts.DEFAULT_SYSTEM_PROMPT.format(functions=docs)
        briefing = Briefing("", list(map(_schema, tools.values())), prompt)
        gold_backends, limit = Backends(self._folder, task), self._prompts.MAXIMUM_STEP_LIMIT
        graded = sum(map(bool, self.answers[task_id]))
        return BfclEnvironment(
            briefing, user_turns, graded, backends, gold_backends, self._checker, limit
        )

    def reference(self, task_id: str) -> Sequence[Step]:
        turns = self._gold(task_id, Backends(self._folder, self.tasks[task_id]))
        return [s for gold in turns for s in (*(Step([a]) for a in gold), Step(speech="Done."))]

    def _gold(self, task_id: str, backends: Backends) -> list[list[Action]]:
        parameters = backends.parameters()
        return [
            [action for text in turn for action in parse_python_calls(text, parameters)]
            for turn in self.answers[task_id][: len(self.tasks[task_id]["question"])]
        ]

    def _is_whole(self, task_id: str) -> bool:
        """base_154 expects an answer to a question that it never asks, so nothing passes it."""
        return len(self.answers[task_id]) == len(self.tasks[task_id]["question"])


def _lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def _schema(doc: Mapping[str, Any]) -> Tool:
    """BFCL names types as Python does, where JSON Schema has other words."""
    parameters = json.dumps(doc["parameters"])
    for python, schema in (("dict", "object"), ("float", "number")):
        parameters = parameters.replace(f'"type": "{python}"', f'"type": "{schema}"')
    return {
        "name": doc["name"],
        "description": doc["description"],
        "parameters": json.loads(parameters),
    }
