"""The reader of the original τ-bench's trajectories, from tool-calling and from ReAct agents."""

import json
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, TypeVar

from pydantic import AliasChoices, Field, ValidationError

from turncredit.logs.faults import UNANSWERED, BadEpisode
from turncredit.logs.interface import Content, Log, Logged, MeasuredEpisode, release_in
from turncredit.logs.tau.conversation import Exchange, LoggedCall, LoggedTurn, Role, tools_called
from turncredit.logs.tau.replay import domain_of, replayer
from turncredit.logs.tau.tasks import Criteria, GoldAction, LoggedTask

AnyCall = TypeVar("AnyCall", bound=LoggedCall)

_NON_BINARY = "a reward neither 0 nor 1, so the logged checks, or else its sign, give the verdict"
_OBSERVATION = "API output:"
_RESPOND = "respond"


class _Message(Logged):
    role: Role
    content: Content = ""
    tool_calls: list[Any] = Field(default_factory=list)


class _Task(Logged):
    actions: list[GoldAction] | None = None
    outputs: list[str] = Field(default_factory=list)


class _Reward(Logged):
    info: dict[str, Any] = Field(default_factory=dict)
    actions: list[GoldAction] | None = None


class _Info(Logged):
    task: _Task = Field(default_factory=_Task)
    reward_info: _Reward = Field(default_factory=_Reward)


class _Trajectory(Logged):
    task_id: str
    trial: str = ""
    reward: float | None = None
    info: _Info = Field(default_factory=_Info)
    traj: list[_Message] = Field([], validation_alias=AliasChoices("traj", "messages"))


class TauBenchLog(Log):
    """The reader of the original τ-bench's results, which are replayed on τ²-bench's domains."""

    format = "τ-bench"

    def records(self) -> Iterator[Any]:
        """Fetch τ²-bench if need be, and yield the record of each of the file's episodes."""
        self._folder = self.benchmarks("tau2")
        self.release = release_in(self._folder)
        self.notes.append("It is replayed on τ²-bench's tools and data, which descend from these.")
        yield from super().records()

    def measure(self, record: Any) -> MeasuredEpisode:
        """Replay and grade one logged τ-bench episode, and count calls and score-raising turns."""
        logged = _Trajectory.model_validate(record)
        if not logged.traj:
            raise BadEpisode("the run failed, and logged no messages")
        answers = (m.tool_calls or m.content.strip() for m in logged.traj if m.role == "assistant")
        if not any(answers):
            raise BadEpisode(UNANSWERED)
        checks, gold = logged.info.reward_info.info, logged.info.task.actions
        gold = logged.info.reward_info.actions if gold is None else gold
        if gold is None:
            raise BadEpisode("it does not hold its task's actions")
        gold = [_in_order(action) for action in gold if action.name != _RESPOND]
        phrases = logged.info.task.outputs or list(checks.get("outputs") or [])
        criteria = Criteria(actions=gold, communicate_info=phrases)
        task = LoggedTask(id=logged.task_id, evaluation_criteria=criteria)
        turns, title = list(_turns(logged.traj)), logged.traj[0].content.strip().partition("\n")[0]
        tools = tools_called(turns) | {action.name for action in gold}
        domain = domain_of(self._folder, tools, title, ("retail", "airline"))
        # The reward is computed when the conversation ends, so a step limit leaves it null.
        cut_short = (record.get("info") or {}).get("reward_info", ...) is None and not logged.reward
        measured = replayer(self._folder, domain).replay(
            task, turns, f"tau_{domain}", not cut_short
        )

        verdict = None if logged.reward is None else logged.reward > 0
        if cut_short:
            measured.remarks.append("ended early, and so failed: no reward was computed")
        if logged.reward not in (None, 0, 1):
            measured.remarks.append(_NON_BINARY)
            verdict = checks.get("r_actions", verdict) == 1 and checks.get("r_outputs", 1) == 1
        measured.logged_success = verdict
        measured.logged_state_match = checks["r_actions"] == 1 if "r_actions" in checks else None
        measured.identity = f"{self.path}/{domain}/{logged.task_id}/{logged.trial}"
        return measured


def _turns(messages: Sequence[_Message]) -> Iterator[LoggedTurn]:
    """Yield the agent's turns in a τ-bench conversation.

    Only the calls that were answered were run, and only a message without calls reached the user.
    """
    for index, message in enumerate(messages):
        if message.role != "assistant":
            continue
        following = messages[index + 1 : index + 1 + max(1, len(message.tool_calls))]
        if message.tool_calls:
            results = takewhile(lambda result: result.role == "tool", following)
            pairs = zip(message.tool_calls, results, strict=False)
            yield LoggedTurn(exchanges=[_exchange(call, result.content) for call, result in pairs])
        elif following and following[0].content.startswith(_OBSERVATION):
            result = following[0].content.removeprefix(_OBSERVATION).strip()
            yield LoggedTurn(exchanges=[_exchange(_written_action(message.content), result)])
        else:
            yield LoggedTurn(_speech(message.content))


def _exchange(call: Any, result: str) -> Exchange:
    try:
        return _in_order(LoggedCall.model_validate(call)), result
    except ValidationError:
        raise BadEpisode("a call that the environment answered cannot be read") from None


def _in_order(call: AnyCall) -> AnyCall:
    """Sort the (old, new) item ids of a `modify_pending_order_items` call, and no other call's.

    τ-bench's logs are replayed on τ²-bench's tools. There the order of the items changes the
    result, whereas in τ-bench it did not.
    """
    old, new = (call.arguments.get(name, ()) for name in ("item_ids", "new_item_ids"))
    are_pairs = isinstance(old, list) and isinstance(new, list) and len(old) == len(new)
    if call.name == "modify_pending_order_items" and are_pairs:
        pairs = sorted(zip(old, new, strict=True), key=lambda pair: str(pair[0]))
        ordered = {"item_ids": [a for a, _ in pairs], "new_item_ids": [b for _, b in pairs]}
        return call.model_copy(update={"arguments": call.arguments | ordered})
    return call


def _written_action(text: str) -> Any:
    """Parse the JSON object after the last `Action:` in a ReAct agent's text, or return None."""
    action = text.rpartition("</think>")[2].rpartition("Action:")[2]
    try:
        return json.JSONDecoder().raw_decode(action, max(action.find("{"), 0))[0]
    except ValueError:
        return None


def _speech(text: str) -> str:
    """Return the part of an agent's text that reached the user."""
    match _written_action(text):
        case {"name": "respond", "arguments": {"content": str(content)}}:
            return content
    return text.rpartition("Action:")[2]
