"""The episodes of a trainer's dump, each cut down to its calls, its scores and its outcome."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from turncredit.errors import InputError
from turncredit.logs.conversation import (
    USUAL_KEYS,
    as_chat,
    conversation_key,
    episodes_in,
    holds_conversation,
)
from turncredit.logs.dialects import atif, chat, inspect_ai
from turncredit.logs.interface import UNANSWERED, BadEpisode, Logged, NotALog
from turncredit.logs.options import ReadOptions
from turncredit.logs.stated import RECORDS_TRIED, Domain, Score, at, decoded, rows_in
from turncredit.logs.step_rows import RowMarks, histories
from turncredit.wording import listed

# The keys that are looked for, in this order, unless --field gives another.
_USUAL = {
    "reward": ("reward", "total_reward", "final_reward", "score", "result.verifier_result.rewards"),
    "success": ("success", "is_success", "is_correct"),
    # These may be verdicts, or counts, or the state of the run. They only cast doubt on the reward.
    "verdict": ("resolved", "solved", "passed", "correct", "won", "acc", "info.success"),
    "task_id": (
        *("task_id", "example_id", "problem_id", "instance_id", "prompt_id", "group_id"),
        *("task_hash", "_ng_task_index", "result.task_name"),
    ),
    "domain": ("domain", "data_source", "env_name"),
    "prompt": ("prompt", "input", "responses_create_params.input"),
    "episode": ("trajectory_id", "traj_id", "traj_uid", "episode_id", "rollout_id"),
    "step": ("step", "step_id", "step_idx", "step_index", "turn", "turn_id", "turn_index"),
    "turn_scores": ("turn_scores", "turn_rewards", "step_rewards", "progress"),
}
_ON_MESSAGES = ("progress", "reward", "score")
_SCORES: TypeAdapter[list[float | None]] = TypeAdapter(list[Score | None])
_VERDICT: TypeAdapter[bool | None] = TypeAdapter(bool | None)


class _Stated(Logged):
    reward: Score | None = None
    success: bool | None = None
    task_id: str | None = None
    domain: Domain = "custom"


@dataclass(slots=True)
class Rollout:
    """What is kept of a record until the whole file has been seen."""

    stated: _Stated
    task_id: str
    calls: list[list[str]]  # each turn's
    scores: list[float | None]
    scores_key: str
    placings: dict[str, list[int]]  # the turn of each score, under each unit that fits their number
    marks: RowMarks
    may_lack_outcome: bool  # as in a bare trajectory, or an evaluation without a scorer


class RolloutReader:
    """Reads a file's records. `on_fields` is given the fields that the user located in each."""

    def __init__(
        self, path: Path, reading: ReadOptions, on_fields: Callable[[Mapping[str, Any]], None]
    ) -> None:
        self._path, self._reading, self._on_fields = path, reading, on_fields
        self.evaluation = inspect_ai.evaluation_in(path)

    def rollouts(self) -> Iterator[Rollout | Exception]:
        """One for each episode. An exception stands for an episode that is skipped."""
        keys = dict(self._reading.fields)
        if self.evaluation:
            keys.setdefault("messages", "messages")
            rows = inspect_ai.samples_in(self._path)
        else:
            first = list(islice(rows_in(self._path), RECORDS_TRIED))
            keys["messages"] = conversation_key(first, keys.get("messages")) or USUAL_KEYS[0]
            usual = (key for each in _USUAL.values() for key in each)
            rows = rows_in(self._path, [*keys.values(), *usual, "id", "epoch", "scores"])
        for row in rows:
            for own_keys, owners in episodes_in(row, keys):
                try:
                    yield self._rollout(row, own_keys, owners)
                except Exception as error:
                    if isinstance(error, InputError) and error is not row:
                        raise
                    yield error.with_traceback(None)

    def _rollout(self, row: Any, keys: Mapping[str, str], owners: Sequence[Any]) -> Rollout:
        if isinstance(row, Exception):
            raise row
        if not isinstance(row, dict):
            raise BadEpisode("it is not a JSON object")
        if atif.is_trajectory(row):
            row = atif.whole_trial(row, self._path)
            owners = [*owners[:-1], row]
        values, where = self._located(row, keys, owners)
        whole = messages = as_chat(values["messages"])
        if messages and chat.is_agents(messages[0]) and holds_conversation(values["prompt"]):
            whole = as_chat(values["prompt"]) + messages  # a step's prompt has the earlier steps
            messages = whole if self._reading.rows == "steps" else messages
        all_turns = chat.turns_in(whole)
        if roles := chat.unknown_agent_roles(messages):
            cause = f"it has messages with the role `{roles[0][:40]}`, which is not known"
            raise NotALog(self._path, f"{cause}. Log the agent's as `assistant`, with `tool_calls`")
        turns = all_turns if whole is messages else chat.turns_in(messages)
        if not any(turn.calls or turn.speech.strip() for turn in turns):
            raise BadEpisode(UNANSWERED)
        head, is_last, _ = keys["messages"].rpartition(".-1.")
        if is_last and len(at(row, head)) > len(turns):
            raise BadEpisode("its last step lacks the earlier steps' messages")

        stated = _Stated.model_validate(values)
        opening = _opening(whole, values["prompt"])
        usual_key = "" if "turn_scores" in keys else where["turn_scores"]
        scores, scores_key, placings = _scores(decoded(values["turn_scores"]), usual_key, turns)
        episode, step = (None if values[n] is None else str(values[n]) for n in ("episode", "step"))
        in_prompt = any(turn.calls for turn in all_turns[: -len(turns)])
        facts = in_prompt, bool(turns[-1].calls), histories(opening, all_turns)
        return Rollout(
            stated,
            opening[:12] if stated.task_id is None else stated.task_id,
            [turn.calls for turn in turns],
            scores,
            scores_key,
            placings,
            RowMarks(stated.task_id, episode, step, *facts),
            may_lack_outcome=bool(self.evaluation) or atif.is_trajectory(row),
        )

    def _located(
        self, row: dict[str, Any], keys: Mapping[str, str], owners: Sequence[Any]
    ) -> tuple[dict[str, Any], dict[str, str]]:
        """Each field's value, and the key that it was found under."""
        values, where = dict[str, Any](), dict[str, str]()
        for name, tried in (_USUAL | {name: (key,) for name, key in keys.items()}).items():
            places = ((key, at(owner, key)) for owner in owners for key in tried)
            where[name], values[name] = next((p for p in places if p[1] is not None), ("", None))
        self._on_fields(values)
        if self.evaluation or inspect_ai.is_sample(row):
            if values["reward"] is None and values["success"] is None and "reward" not in keys:
                score_key = inspect_ai.score_key(row, self._path)
                values["reward"] = score_key and at(row, score_key)
            values["task_id"] = row["id"] if values["task_id"] is None else values["task_id"]
            values["domain"] = values["domain"] or at(self.evaluation, "task")
        if isinstance(rewards := values["reward"], dict) and len(rewards) == 1:
            (values["reward"],) = rewards.values()
        elif isinstance(rewards, dict) and rewards:
            options = listed(
                [f"--field reward={where['reward']}.{k[:40]}" for k in rewards], 4, " or "
            )
            raise InputError(f"{self._path}: its reward has several parts. Choose with {options}")
        if isinstance(grade := values["reward"], str) and grade in inspect_ai.GRADES:
            values["reward"] = inspect_ai.GRADES[grade]
            values["success"] = grade if values["success"] is None else values["success"]
        values["success"] = self._success(values, where)
        if values["reward"] is values["success"] is None and (
            at(row, "error") or at(row, "result.exception_info")
        ):
            raise BadEpisode("the run failed before it was graded")
        return values, where

    def _success(self, values: Mapping[str, Any], where: Mapping[str, str]) -> bool | None:
        """The verdict that the record states, unless the user's threshold takes its place."""
        stated, other, reward = values["success"], values["verdict"], values["reward"]
        if self._reading.success_at is not None:
            return None
        if (
            stated is None
            and other in (0, 1)
            and other != reward
            and "reward" not in self._reading.fields
        ):
            raise InputError(
                f"{self._path}: its `{where['verdict']}` is not its reward. Say what a success is, "
                f"with --field success={where['verdict']} or --success-at REWARD"
            )
        if isinstance(stated, str) and stated in inspect_ai.GRADES:
            return inspect_ai.GRADES[stated] == 1
        try:
            return _VERDICT.validate_python(stated)
        except ValidationError:
            raise InputError(
                f"{self._path}: its `{where['success']}` is {stated!r:.40}, and neither true nor "
                "false. Log it so, or give --success-at REWARD, with --field reward=KEY if need be"
            ) from None


def _scores(
    given: Any, key: str, turns: Sequence[chat.ChatTurn]
) -> tuple[list[float | None], str, dict[str, list[int]]]:
    """The scores of a list, or else of the messages; their key; and `Rollout.placings`."""
    if given and not isinstance(given, list) and key != "progress":  # which may be a status
        raise BadEpisode("its turns' scores are not a list of numbers")
    placings: dict[str, list[int]] = {
        "turn": list(range(len(turns))),
        "calling_turn": [number for number, turn in enumerate(turns) if turn.calls],
        "call": [number for number, turn in enumerate(turns) for _ in turn.calls],
    }
    if not (given and isinstance(given, list)):
        messages = [(number, m) for number, turn in enumerate(turns) for m in turn.messages]
        used = (k for k in _ON_MESSAGES if any(m.get(k) is not None for _, m in messages))
        if not (key := next(used, "")):
            return [], "", {}
        given = [message.get(key) for _, message in messages]
        placings = {unit: [number for number, _ in messages] for unit in placings}
    try:
        scores = _SCORES.validate_python(given)
    except ValidationError:
        raise BadEpisode("one of its scores is not a finite number") from None
    return scores, key, {unit: each for unit, each in placings.items() if len(each) == len(scores)}


def _opening(messages: Sequence[chat.Message], prompt: Any) -> str:
    """A digest of all before the agent answers. Episodes with no task's id share a task by it."""
    opening, is_asked = [], False
    for message in messages:
        if is_asked and chat.is_agents(message):
            break
        opening.append(content := chat.content_of(message))
        is_asked |= bool(content) and message["role"].lower() in ("user", "human")
    if prompt and (not is_asked or chat.is_agents(messages[0])):
        opening = [prompt]
    return hashlib.sha256(ascii(opening).encode()).hexdigest()
