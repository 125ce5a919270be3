"""Read the Agent Trajectory Interchange Format (ATIF), in which Harbor writes a file a trial.

Harbor keeps the reward in the trial's result.json. A long run goes on in further files.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from turncredit.logs.dialects.chat import Message
from turncredit.logs.faults import BadEpisode
from turncredit.logs.files import trial_result
from turncredit.logs.records import rows_in, value_at

_SUBAGENTS = "observation.results.subagent_trajectory_ref"


def is_step(entry: Any) -> bool:
    """Whether a logged value is one step in the Agent Trajectory Interchange Format (ATIF)."""
    return isinstance(entry, dict) and {"step_id", "source"} <= entry.keys()


def is_trajectory(record: Any) -> bool:
    """Whether a log's record is a trajectory in the Agent Trajectory Interchange Format (ATIF)."""
    steps = record.get("steps") if isinstance(record, dict) else None
    return isinstance(steps, list) and any(map(is_step, steps))


def as_chat(steps: Sequence[Any]) -> list[Message]:
    """Convert steps in the Agent Trajectory Interchange Format (ATIF) to chat messages.

    A long episode spans several files. Steps that only repeat an earlier file's are left out.
    """
    if not all(map(is_step, steps)):
        raise BadEpisode("one of its steps has no `step_id` or no `source`")
    steps = [step for step in steps if not step.get("is_copied_context")]
    # An agent that logs its raw text lists no calls, and then only their results show them.
    lists_calls, messages = any(step.get("tool_calls") for step in steps), []
    for step in steps:
        calls = [{"name": name} for name in value_at(step, "tool_calls.function_name") or ()]
        message = {"role": step["source"], "content": step.get("message"), "tool_calls": calls}
        messages.append(message)
        if step["source"] == "agent" and not lists_calls:
            messages += [{"role": "tool"} for _ in value_at(step, "observation.results") or ()]
    return messages


def whole_trial(trajectory: dict[str, Any], path: Path) -> dict[str, Any]:
    """Join the files of one episode that the Harbor harness logged into a single record.

    `trajectory` is the content of the first file, at `path`. The steps of the files that continue
    it are appended, and the result.json that holds its reward is added under the key `result`.
    """
    steps, part, seen = list(trajectory["steps"]), trajectory, {path}
    while name := part.get("continued_trajectory_ref"):
        file = _beside(path, name)
        if file in seen or not file.is_file() or not is_trajectory(part := _first_in(file)):
            raise BadEpisode("it goes on in a `continued_trajectory_ref` that is not beside it")
        seen.add(file)
        steps += part["steps"]
    whole = trajectory | {"steps": steps}
    for file in trial_result(path):
        whole["result"] = _first_in(file)
    return whole


def parts_of(path: Path) -> list[Path]:
    """List the files that continue the trajectory logged at `path`, or hold its subagents' steps.

    They belong to its episode, and must not be counted as episodes themselves.
    """
    trajectory = _first_in(path)
    if not is_trajectory(trajectory):
        return []
    names = [trajectory.get("continued_trajectory_ref")]
    for step in trajectory["steps"]:
        for references in value_at(step, _SUBAGENTS) or ():
            names += value_at(references, "trajectory_path") or ()
    return [_beside(path, name) for name in names if name]


def _beside(path: Path, name: Any) -> Path:
    """Locate the file `name` that the trajectory file at `path` refers to, in the same folder.

    A prefix is tried first: from `a.trajectory.json`, the name `b.json` means `a.b.json` if that
    file exists.
    """
    plain = path.with_name(Path(str(name)).name or "_")
    prefixed = path.with_name(path.name.rpartition("trajectory")[0] + plain.name)
    return prefixed if prefixed.is_file() else plain


def _first_in(path: Path) -> Any:
    return next(rows_in(path), None)
