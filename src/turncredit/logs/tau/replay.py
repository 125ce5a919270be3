"""Replay a logged conversation on τ²-bench's domain, graded against the task in the log."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from turncredit.benchmarks.interface import Action, Environment
from turncredit.benchmarks.tau2.domain import Domain, task_from
from turncredit.benchmarks.tau2.environment import Goal, Tau2Environment
from turncredit.benchmarks.tau2.official import MessageChecks
from turncredit.benchmarks.tau2.package import import_tau2
from turncredit.benchmarks.tau2.telecom import Telecom, TelecomEnvironment
from turncredit.benchmarks.transcript import Transcript
from turncredit.density.error_classes import ErrorClass
from turncredit.episodes.record import Call, Stop
from turncredit.logs.faults import RESULT_DIFFERS, UNKNOWN_TOOL, BadEpisode
from turncredit.logs.interface import MeasuredEpisode, measure_episode
from turncredit.logs.tau.conversation import Exchange, LoggedTurn
from turncredit.logs.tau.first_error import accepted_writes, error_class
from turncredit.logs.tau.tasks import LoggedTask
from turncredit.wording import listed

DOMAINS = ("retail", "airline", "telecom")
JUDGED = "natural-language assertions are not replayed, only the state and the other checks"

_MESSAGE_CHECKS = ("COMMUNICATE", "ACTION")
_HARMLESS = ("get_", "find_", "list_", "search_")
_IN_ANY_DOMAIN = ("think", "calculate", "transfer_to_human_agents", "done")
_TASKS_KEPT = 4096


@cache
def replayer(folder: Path, domain: str) -> "Replayer":
    """Return the object that reruns and grades logged conversations on a τ²-bench domain.

    It is cached, since loading a domain is slow. `folder` holds the benchmark's unpacked wheel.
    """
    return Replayer(folder, domain)


def domain_of(
    folder: Path, tools: Collection[str], hint: str = "", among: Sequence[str] = DOMAINS
) -> str:
    """Infer a logged episode's τ²-bench domain, such as retail, from the names of its tools.

    The domain that has most of them wins, and one named in the text `hint` breaks a tie. If the tie
    remains, raises `BadEpisode`.
    """
    known = {domain: len(_tool_names(folder, domain).intersection(tools)) for domain in among}
    best = [domain for domain in among if known[domain] == max(known.values())]
    named = [d for d in best if len(best) == 1 or d in re.findall("[a-z]+", hint.lower())]
    if len(named) != 1:
        shown = listed([name[:60] for name in sorted(tools)], 3) or "none"
        raise BadEpisode(f"its tools ({shown}) do not show it to be of {' or '.join(among)}")
    return named[0]


@cache
def _tool_names(folder: Path, domain: str) -> set[str]:
    """Name a domain's tools from its source code, since loading it takes most of a second."""
    files = (folder / "tau2" / "domains" / domain).glob("*tools.py")
    definition = re.compile(r"^ +@is_tool.*\s+def (\w+)", re.MULTILINE)
    return {name for file in files for name in definition.findall(file.read_text("utf-8"))}


class Replayer:
    """Runs logged conversations on one of τ²-bench's domains, and grades them."""

    def __init__(self, folder: Path, name: str) -> None:
        self._name, self._tools = name, _tool_names(folder, name)
        self._domain = Telecom(folder) if name == "telecom" else Domain(folder, name)
        user_tools = self._domain.official.user_tools
        self._user_tools = set(user_tools.tools) if user_tools else set()
        self._official_task = import_tau2(folder, "data_model.tasks").Task
        self._checks = MessageChecks(folder)
        self._prepared = lru_cache(_TASKS_KEPT)(self._prepare)
        self.installed_tasks = cache(self._installed_tasks)

    def replay(
        self,
        task: LoggedTask,
        turns: list[LoggedTurn],
        label: str,
        finished: bool,
        solo: bool = False,
    ) -> MeasuredEpisode:
        """Rerun a logged conversation's calls, grade it, and count calls and score-raising turns.

        Args:
            task: The task to grade against, as the log gives it.
            turns: The agent's turns, with the logged result of each call.
            label: The domain's name in the report, such as `tau2_retail`.
            finished: Whether the conversation ended by itself. If not, the episode has failed.
            solo: Whether the agent worked without a user, and so held the user's tools too.
        """
        official, goal, gold_writes = self._prepared(task.model_dump_json())
        environment: Environment
        if isinstance(self._domain, Telecom):
            environment = telecom = TelecomEnvironment(self._domain, official)
            idle = not telecom.gradable
        else:
            environment, idle = _RefusingAsLogged(goal, turns), not goal.rows

        transcript, remarks = Transcript(environment), set[str]()
        made: list[Action] = []
        worked: list[Call] = []  # the replays of the calls that worked in the log
        for turn in turns:
            actions = _actions(turn.exchanges, self._user_tools if solo else ())
            reactions = _actions(turn.user_exchanges)
            calls = transcript.act(actions, turn.speech, hands_over=not actions)
            seen = self._with_logged_results(calls, turn.exchanges, remarks)
            worked += (
                call
                for call, (_, logged) in zip(calls, turn.exchanges, strict=True)
                if logged and not _is_refusal(logged) and call.name not in _IN_ANY_DOMAIN
            )
            if idle and any(c.write and c.error and not _is_refusal(c.result) for c in seen):
                raise BadEpisode("its writes and its task's are refused here: it has other data")
            self._with_logged_results(
                transcript.act_as_user(reactions), turn.user_exchanges, remarks
            )
            transcript.end_turn(calls=seen)
            made += (*actions, *reactions)
        if worked and all(call.error for call in worked):
            raise BadEpisode(
                f"it is from a fork of {self._name}, with other tools or other data: all calls "
                f"that worked in the log fail here, such as {worked[0].name[:60]}"
            )

        criteria = task.evaluation_criteria
        trajectory = self._checks.trajectory((turn.speech for turn in turns), made)
        passed = finished and self._checks.passed(official, trajectory)
        episode = transcript.episode(task.id, 0, 0, Stop.FINISHED if passed else Stop.TURN_LIMIT)
        state_check = "ENV_ASSERTION" if self._name == "telecom" else "DB"
        # Officially, a task that lists neither actions nor assertions accepts any state.
        expects = criteria.actions is not None or criteria.env_assertions is not None
        state_counts = expects and state_check in criteria.reward_basis
        if not state_counts:
            episode = replace(episode, success=passed)
        if criteria.nl_assertions:
            remarks.add(JUDGED)
        unchecked = {*criteria.reward_basis} - {state_check, *_MESSAGE_CHECKS, "NL_ASSERTION"}
        remarks.update(f"its {kind} check is not replayed" for kind in unchecked)
        first_error = ErrorClass.UNKNOWN
        if state_counts and not episode.state_match:
            # In telecom the user makes most writes, and only the words show who erred.
            if not isinstance(self._domain, Telecom):
                gold = task_from(official).gold_actions
                first_error = error_class(episode, self._domain, gold, finished)
        elif finished and not passed and self._did_all_actions(official, trajectory):
            first_error = ErrorClass.SPEECH
        measured = measure_episode(episode, label, remarks, first_error)
        measured.measures = replace(measured.measures, gold_writes=gold_writes)
        return replace(measured, gold_is_idle=idle)

    def _did_all_actions(self, official: Any, trajectory: Sequence[Any]) -> bool:
        """Whether a conversation made the tool calls that the τ²-bench task `official` requires.

        The benchmark's own checks decide, without the check that the agent said the required
        phrases.
        """
        silent = official.model_copy(deep=True)
        silent.evaluation_criteria.communicate_info = []
        return self._checks.passed(silent, trajectory)

    def _with_logged_results(
        self, calls: Sequence[Call], exchanges: Sequence[Exchange], remarks: set[str]
    ) -> tuple[Call, ...]:
        """Replace the results of replayed tool calls with those that the log shows the agent saw.

        Its later arguments came from those, and are traced back to them. A result that differs, or
        an unknown tool, adds a warning to `remarks`.
        """
        seen = []
        for call, (_, logged) in zip(calls, exchanges, strict=True):
            if call.name not in self._tools:
                remarks.add(UNKNOWN_TOOL.format(call.name[:60]))
            elif logged is not None and not _same_result(call, logged):
                remarks.add(RESULT_DIFFERS)
            seen.append(call if logged is None else replace(call, result=logged))
        return tuple(seen)

    def _prepare(self, task_json: str) -> tuple[Any, Any, int | None]:
        """Build what grading needs from a logged task's JSON, as a tuple of three.

        They are τ²-bench's own task object, the `Goal` that its reference solution sets, and that
        solution's number of state-changing calls. In telecom the last two are None.
        """
        task = json.loads(task_json)
        criteria = task["evaluation_criteria"]
        criteria["reward_basis"] = [k for k in criteria["reward_basis"] if k in _MESSAGE_CHECKS]
        criteria["nl_assertions"] = None
        initial = task["initial_state"] = (task["initial_state"] or {}) | {"message_history": None}
        official = self._official_task(**task, user_scenario={"instructions": ""})
        needed = {action["name"] for action in criteria["actions"] or []} - {*_IN_ANY_DOMAIN}
        for name in sorted(needed - self._tools):
            # A later release's extra read changes no state. A task with nothing else is a fork's.
            if not (name.startswith(_HARMLESS) and needed & self._tools):
                raise BadEpisode(
                    f"its task needs a tool that the installed release lacks: {name:.60}"
                )
        if isinstance(self._domain, Telecom):
            return official, None, None
        if any(initial.values()):
            raise BadEpisode("its task changes the initial database, which only telecom's may")
        ours = task_from(official)
        gold_writes = accepted_writes(ours.gold_actions, self._domain)
        return official, Goal(self._domain, ours), len(gold_writes)

    def _installed_tasks(self) -> list[LoggedTask]:
        tasks = self._domain.module.get_tasks()
        return [LoggedTask.model_validate(task.model_dump(mode="json")) for task in tasks]


def _actions(exchanges: Iterable[Exchange], user_tools: Collection[str] = ()) -> list[Action]:
    return [Action(call.name, call.arguments, call.name in user_tools) for call, _ in exchanges]


class _RefusingAsLogged(Tau2Environment):
    """A replay environment that refuses each state-changing call that the log shows as refused.

    It does so even if the installed tools would accept the call.
    """

    def __init__(self, goal: Goal, turns: Sequence[LoggedTurn]) -> None:
        super().__init__(goal)
        self._domain, self._writes = goal.domain, list[Action]()
        logged = (r for turn in turns for _, r in (*turn.exchanges, *turn.user_exchanges))
        self._refused = (result is not None and _is_refusal(result) for result in logged)

    def execute(self, action: Action) -> Call:
        """Replay the log's next tool call, leaving the database alone if the log shows it refused.

        The installed tools may accept a change that the logged run's tools rejected.
        """
        # A call that fails here too is run for real, since it may change a row before it fails.
        if next(self._refused):
            tried = self._domain.execute(self._domain.state_after(self._writes), action)
            if tried.write and not tried.error:
                return replace(tried, error=True, result="")
        call = super().execute(action)
        if call.write:
            self._writes.append(action)
        return call


def _is_refusal(result: str) -> bool:
    """Whether a tool's result is an error, in the words of τ²-bench or of τ-bench."""
    return result.startswith(("Error", "Unknown action "))


def _same_result(call: Call, logged: str) -> bool:
    """Whether a replayed call gave what the log shows, whatever the wording of a refusal."""
    if call.result == logged or (_is_refusal(call.result) and _is_refusal(logged)):
        return True
    try:
        return _holds(json.loads(call.result), json.loads(logged))
    except (ValueError, RecursionError):
        return False


def _holds(ours: Any, logged: Any) -> bool:
    """Whether a replayed tool result, `ours`, equals the logged one but for extra dict keys.

    Those are allowed because later releases of the benchmark return more fields.
    """
    if isinstance(ours, dict) and isinstance(logged, dict):
        return all(_holds(ours.get(key), value) for key, value in logged.items())
    if isinstance(ours, list) and isinstance(logged, list):
        return len(ours) == len(logged) and all(map(_holds, ours, logged))
    return bool(ours == logged)
