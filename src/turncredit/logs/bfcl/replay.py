"""Run one logged BFCL episode's calls again on the benchmark's simulated APIs, and grade it.

The calls are taken from the record's `inference_log`, if it has one.
"""

from typing import Any

from turncredit.benchmarks.bfcl.backends import Backends
from turncredit.benchmarks.bfcl.benchmark import BfclTasks
from turncredit.benchmarks.bfcl.environment import BfclEnvironment
from turncredit.benchmarks.transcript import Transcript, replay
from turncredit.episodes.record import Episode, Stop
from turncredit.logs.bfcl.calls import calls_in, decoded_call, looks_like_a_call
from turncredit.logs.faults import RESULT_DIFFERS, UNKNOWN_TOOL
from turncredit.logs.interface import as_text


def is_answered(result: Any) -> bool:
    """Whether a task's `result` holds a response, and not only the error of a failed request."""

    def is_response(value: Any) -> bool:
        if isinstance(value, str):
            return bool(value.strip()) and not value.startswith("Error during inference")
        return any(map(is_response, value)) if isinstance(value, list) else bool(value)

    return isinstance(result, list) and is_response(result)


def turn_logs(record: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the log of each user turn in one task's record from a BFCL result file.

    BFCL keeps these under `inference_log`. A record without that key gives an empty list.
    """
    return [log for log in _objects(record.get("inference_log")) if "begin_of_turn_query" in log]


def same_questions(record: dict[str, Any], questions: list[list[Any]]) -> list[bool]:
    """Say whether each user message that a BFCL result logs matches the task's `questions`.

    Turns for which the record logs no message are left out.
    """
    same = []
    for log, question in zip(turn_logs(record), questions, strict=False):
        logged = [str(as_text(m.get("content"))) for m in _objects(log["begin_of_turn_query"])]
        if question and logged:
            same.append(all(any(m["content"] in text for text in logged) for m in question))
    return same


def replay_reference(tasks: BfclTasks, task_id: str) -> Episode:
    """Play a BFCL task's reference solution, one call a turn, and return the graded episode."""
    return replay(_environment(tasks, task_id), task_id, tasks.reference(task_id))


def replay_result(tasks: BfclTasks, record: dict[str, Any]) -> tuple[Episode, set[str]]:
    """Run the calls of one record of a BFCL result file again, from the task's initial state.

    Returns the graded episode, and remarks for the report, such as that a tool's result differs
    from the logged one.
    """
    task_id, result = record["id"], record["result"]
    transcript, remarks = Transcript(_environment(tasks, task_id)), set()
    logs = dict(enumerate(turn_logs(record)))
    parameters = Backends.parameters(tasks.folder, tasks.tasks[task_id])
    for index, turn in enumerate(result):
        for number, response in enumerate(_as_list(turn)):
            step = _objects(logs.get(index, {}).get(f"step_{number}"))
            decoded = _logged(step, "handler_log", "model_response_decoded")
            # Each model has a decoder of its own, so what that one logged is preferred to ours.
            if decoded and _logged(step, "assistant", "content") == [response]:
                texts = [text for text in _as_list(decoded[0]) if text and isinstance(text, str)]
                actions = [decoded_call(text, parameters) for text in texts]
                logged_results = _logged(step, "tool", "content")
            else:
                actions, logged_results = calls_in(response), []
                if not actions and looks_like_a_call(response):
                    remarks.add("a response looks like a call, but cannot be decoded")
            if not actions:
                continue  # BFCL passes over such a response, wherever it stands in the turn
            calls = transcript.act(actions, "", hands_over=False)
            transcript.end_turn(calls=calls)
            for call, logged in zip(calls, logged_results, strict=False):
                if call.result != logged and not call.error:
                    remarks.add(RESULT_DIFFERS)
            unknown = (call.name for call in calls if call.name not in parameters)
            remarks.update(UNKNOWN_TOOL.format(name[:60]) for name in unknown)
        transcript.end_turn(calls=transcript.act((), "", hands_over=True))
    stop = Stop.FINISHED
    if len(result) != len(tasks.tasks[task_id]["question"]):
        stop = Stop.BENCHMARK_LIMIT
        remarks.add("ended early, and so failed: fewer or more turns than the task has")
    return transcript.episode(task_id, 0, 0, stop), remarks


def _environment(tasks: BfclTasks, task_id: str) -> BfclEnvironment:
    task, gold = tasks.tasks[task_id], tasks.gold(task_id)
    return BfclEnvironment(tasks.folder, task, gold, tasks.graded_turns(task_id))


def _logged(step: list[dict[str, Any]], role: str, field: str) -> list[Any]:
    return [entry.get(field) for entry in step if entry.get("role") == role]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in _as_list(value) if isinstance(item, dict)]
