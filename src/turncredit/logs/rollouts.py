"""Reduce each episode in a trainer's log to its tool calls, its turns' scores and its outcome."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pydantic import TypeAdapter, ValidationError

from turncredit.errors import InputError
from turncredit.logs import conversation
from turncredit.logs.dialects import atif, chat, inspect_ai
from turncredit.logs.faults import UNANSWERED, BadEpisode, NotALog
from turncredit.logs.interface import Logged
from turncredit.logs.records import RECORDS_TRIED, decoded, rows_in, value_at
from turncredit.logs.scored_log import DomainName, Score, ScoredLog
from turncredit.logs.step_rows import RowMarks, history_hashes
from turncredit.wording import listed

# For each field, the keys that are looked for, in this order, unless --field gives another.
_USUAL_KEYS = {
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
_SCORE_KEYS_OF_A_MESSAGE = ("progress", "reward", "score")
_SCORES: TypeAdapter[list[float | None]] = TypeAdapter(list[Score | None])
_VERDICT: TypeAdapter[bool | None] = TypeAdapter(bool | None)


class _Outcome(Logged):
    reward: Score | None = None
    success: bool | None = None
    task_id: str | None = None
    domain: DomainName = "custom"


@dataclass(slots=True)
class TurnScores:
    """The intermediate rewards that a log lists for one episode, and the agent turn of each.

    A log may list one per turn, per turn with a tool call, or per call, without saying which. So
    `turns_by_unit` has the rewards' turn numbers for each of these readings that fits their count.
    """

    values: list[float | None]
    key: str  # the usual key that held the list, or "" if the user located it
    # The turn of each score, for each unit (turn, calling_turn, call) that fits the list's length.
    turns_by_unit: dict[str, list[int]]


@dataclass(slots=True)
class Rollout:
    """One episode of a trainer's log, reduced to its outcome, its tools' names and its scores."""

    outcome: _Outcome
    task_id: str
    calls: list[list[str]]  # the names of the tools that each turn called
    scores: TurnScores | None
    marks: RowMarks
    may_lack_outcome: bool  # as a bare trajectory does, or an evaluation without a scorer


class RolloutParser:
    """Parses the records of a trainer's dump, or of an Inspect log, into `Rollout`s."""

    def __init__(self, log: ScoredLog) -> None:
        self._path, self._options, self._fields_found = log.path, log.options, log.fields_found
        self.evaluation = inspect_ai.evaluation_in(log.path)

    def rollouts(self) -> Iterator[Rollout | Exception]:
        """Yield each episode of the file, or an exception for an episode that is skipped."""
        keys = dict(self._options.fields)
        if self.evaluation:
            keys.setdefault("messages", "messages")
            rows = inspect_ai.samples_in(self._path)
        else:
            first = list(islice(rows_in(self._path), RECORDS_TRIED))
            keys["messages"] = (
                conversation.conversation_key(first, keys.get("messages")) or "messages"
            )
            usual = (key for field_keys in _USUAL_KEYS.values() for key in field_keys)
            rows = rows_in(self._path, [*keys.values(), *usual, "id", "epoch", "scores"])
        for row in rows:
            for paths, owners in conversation.episodes_in(row, keys):
                try:
                    yield row if isinstance(row, Exception) else self._rollout(row, paths, owners)
                except InputError:
                    raise
                except Exception as error:
                    yield error.with_traceback(None)  # which would keep the whole row in memory

    def _rollout(self, row: Any, keys: Mapping[str, str], owners: Sequence[Any]) -> Rollout:
        if not isinstance(row, dict):
            raise BadEpisode("it is not a JSON object")
        if atif.is_trajectory(row):
            row = atif.whole_trial(row, self._path)
            owners = [*owners[:-1], row]
        values, found_at = self._fields(row, keys, owners)
        with_prompt = messages = conversation.as_chat(values["messages"])
        prompt = values["prompt"]
        if messages and chat.is_from_agent(messages[0]) and conversation.holds_conversation(prompt):
            with_prompt = conversation.as_chat(prompt) + messages
            if self._options.rows == "steps":  # a step's prompt has the earlier steps
                messages = with_prompt
        all_turns = chat.turns_in(with_prompt)
        if roles := chat.unknown_agent_roles(messages):
            cause = f"it has messages with the role `{roles[0][:40]}`, which is not known"
            raise NotALog(self._path, f"{cause}. Log the agent's as `assistant`, with `tool_calls`")
        turns = all_turns if with_prompt is messages else chat.turns_in(messages)
        if not any(turn.calls or turn.speech.strip() for turn in turns):
            raise BadEpisode(UNANSWERED)
        steps_key, takes_last_step, _ = keys["messages"].rpartition(".-1.")
        if takes_last_step and len(value_at(row, steps_key)) > len(turns):
            raise BadEpisode("its last step lacks the earlier steps' messages")

        outcome, opening = _Outcome.model_validate(values), _opening_digest(with_prompt, prompt)
        scores_key = "" if "turn_scores" in keys else found_at["turn_scores"]
        episode, step = (None if values[n] is None else str(values[n]) for n in ("episode", "step"))
        has_calls_in_prompt = any(turn.calls for turn in all_turns[: -len(turns)])
        history, ends_on_call = history_hashes(opening, all_turns), bool(turns[-1].calls)
        return Rollout(
            outcome,
            opening[:12] if outcome.task_id is None else outcome.task_id,
            [turn.calls for turn in turns],
            _turn_scores(decoded(values["turn_scores"]), scores_key, turns),
            RowMarks(outcome.task_id, episode, step, has_calls_in_prompt, ends_on_call, history),
            may_lack_outcome=bool(self.evaluation) or atif.is_trajectory(row),
        )

    def _fields(
        self, row: dict[str, Any], keys: Mapping[str, str], owners: Sequence[Any]
    ) -> tuple[dict[str, Any], dict[str, str]]:
        """Look up an episode's fields, such as `messages` and `reward`, in a record of a log.

        `keys` has the dotted paths that are known, and the usual ones are tried for other fields.
        They are looked for in `owners`, the objects around the episode, innermost first. Returns
        two dicts by field: its value, and the path at which it was found.
        """
        values, found_at = dict[str, Any](), dict[str, str]()
        for name, tried in (_USUAL_KEYS | {name: (key,) for name, key in keys.items()}).items():
            places = ((key, value_at(owner, key)) for owner in owners for key in tried)
            found_at[name], values[name] = next((p for p in places if p[1] is not None), ("", None))
        self._fields_found.update(name for name in keys if found_at[name])
        if self.evaluation or inspect_ai.is_sample(row):
            if values["reward"] is None and values["success"] is None and "reward" not in keys:
                values["reward"] = inspect_ai.only_score(row, self._path)
            values["task_id"] = row["id"] if values["task_id"] is None else values["task_id"]
            values["domain"] = values["domain"] or value_at(self.evaluation, "task")
        if isinstance(parts := values["reward"], dict) and len(parts) == 1:
            (values["reward"],) = parts.values()
        elif isinstance(parts, dict) and parts:
            options = [f"--field reward={found_at['reward']}.{part[:40]}" for part in parts]
            advice = f"Choose with {listed(options, 4, ' or ')}"
            raise InputError(f"{self._path}: its reward has several parts. {advice}")
        if isinstance(grade := values["reward"], str) and grade in inspect_ai.GRADES:
            values["reward"] = inspect_ai.GRADES[grade]
            values["success"] = grade if values["success"] is None else values["success"]
        values["success"] = self._success(values, found_at)
        has_crashed = value_at(row, "error") or value_at(row, "result.exception_info")
        if has_crashed and values["reward"] is None and values["success"] is None:
            raise BadEpisode("the run failed before it was graded")
        return values, found_at

    def _success(self, values: Mapping[str, Any], found_at: Mapping[str, str]) -> bool | None:
        """Return whether a record says that its episode succeeded, or None to go by the reward.

        `values` are the record's fields, and `found_at` their keys, for error messages.
        """
        success, verdict = values["success"], values["verdict"]
        if self._options.success_at is not None:
            return None
        contradicts_reward = verdict in (0, 1) and verdict != values["reward"]
        if success is None and contradicts_reward and "reward" not in self._options.fields:
            raise InputError(
                f"{self._path}: its `{found_at['verdict']}` is not its reward. Say what a success "
                f"is, with --field success={found_at['verdict']} or --success-at REWARD"
            )
        if isinstance(success, str) and success in inspect_ai.GRADES:
            return inspect_ai.GRADES[success] == 1
        try:
            return _VERDICT.validate_python(success)
        except ValidationError:
            raise InputError(
                f"{self._path}: its `{found_at['success']}` is {success!r:.40}, and neither true "
                "nor false. Log it so, or give --success-at REWARD, with --field reward=KEY if "
                "need be"
            ) from None


def _turn_scores(given: Any, key: str, turns: Sequence[chat.ChatTurn]) -> TurnScores | None:
    """Collect a logged episode's intermediate rewards, and match them to the agent's turns.

    They are the list `given`, which the record holds under `key`, or else the scores attached to
    single messages. Returns None if there are neither.
    """
    if given and not isinstance(given, list) and key != "progress":  # which may be a status
        raise BadEpisode("its turns' scores are not a list of numbers")
    by_unit: dict[str, list[int]] = {
        "turn": list(range(len(turns))),
        "calling_turn": [number for number, turn in enumerate(turns) if turn.calls],
        "call": [number for number, turn in enumerate(turns) for _ in turn.calls],
    }
    if not (given and isinstance(given, list)):
        messages = [(number, m) for number, turn in enumerate(turns) for m in turn.messages]
        keys = [
            k for k in _SCORE_KEYS_OF_A_MESSAGE if any(m.get(k) is not None for _, m in messages)
        ]
        if not keys:
            return None
        key, given = keys[0], [message.get(keys[0]) for _, message in messages]
        by_unit = dict.fromkeys(by_unit, [number for number, _ in messages])  # noqa: RUF024
    try:
        scores = _SCORES.validate_python(given)
    except ValidationError:
        raise BadEpisode("one of its scores is not a finite number") from None
    fitting = {unit: numbers for unit, numbers in by_unit.items() if len(numbers) == len(scores)}
    return TurnScores(scores, key, fitting)


def _opening_digest(messages: Sequence[chat.Message], prompt: Any) -> str:
    """Hash all that comes before the agent's first answer, to stand in for a missing task id."""
    opening, is_asked = [], False
    for message in messages:
        if is_asked and chat.is_from_agent(message):
            break
        opening.append(chat.content_of(message))
        is_asked |= bool(opening[-1]) and message["role"].lower() in ("user", "human")
    if prompt and (not is_asked or chat.is_from_agent(messages[0])):
        opening = [prompt]
    return hashlib.sha256(ascii(opening).encode()).hexdigest()
