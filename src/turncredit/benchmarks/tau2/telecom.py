"""One episode of τ²-bench's telecom, where the user has tools too and assertions decide success.

Telecom's databases are small, so an episode has the benchmark's own environment, on copies of them.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

from turncredit.benchmarks.interface import Action, Grade
from turncredit.benchmarks.tau2.package import import_tau2
from turncredit.episodes.record import Call


class Telecom:
    """Loads τ²-bench's telecom domain once, and makes a fresh copy of it for each episode."""

    def __init__(self, folder: Path) -> None:
        self.module = import_tau2(folder, "domains.telecom.environment")
        self.tool_call = import_tau2(folder, "data_model.message").ToolCall
        self.official = self.module.get_environment()

    def start(self, task: Any) -> Any:
        """Return a fresh official environment, set to the task's initial state."""
        toolkits = (self.official.tools, self.official.user_tools)
        environment = self.module.get_environment(*(k.db.model_copy(deep=True) for k in toolkits))
        if initial := task.initial_state:
            environment.set_state(initial.initialization_data, initial.initialization_actions, [])
        return environment


class TelecomEnvironment:
    """One episode of telecom, which is graded by its task's assertions about the final state.

    The partial-credit score is the share that now hold, of the assertions that did not hold at the
    start.
    """

    exhausted = False

    def __init__(self, telecom: Telecom, task: Any) -> None:
        self._tool_call, self._official = telecom.tool_call, telecom.start(task)
        self._assertions = task.evaluation_criteria.env_assertions or []
        self._open = [assertion for assertion in self._assertions if not self._holds(assertion)]
        self._progress: list[float] = []
        self.gradable = bool(self._open)

    def execute(self, action: Action) -> Call:
        """Run a tool call of the agent's, or one that the user makes on their own phone."""
        toolkit = self._official.user_tools if action.by_user else self._official.tools
        write = toolkit.has_tool(action.name) and toolkit.tool_type(action.name) == "write"
        arguments = json.dumps(action.arguments)
        role = "user" if action.by_user else "assistant"
        call = self._tool_call(name=action.name, arguments=json.loads(arguments), requestor=role)
        response = self._official.get_response(call)
        return Call(action.name, arguments, response.content, response.error, write)

    def hear(self, speech: str, hands_over: bool) -> None:
        """Ignore the agent's words, since only the state is graded."""

    def end_turn(self) -> str:
        """Record how much of the task is solved after a turn, and return the state's hash.

        The state is the operator's database together with that of the user's phone.
        """
        self._progress.append(self._share_mended() or 0.0)
        hashes = self._official.get_db_hash() + self._official.get_user_db_hash()
        return hashlib.sha256(hashes.encode()).hexdigest()[:16]

    def grade(self, finished: bool) -> Grade:
        """Score the episode. Success needs all the assertions, and that no limit ended it."""
        state_match = all(map(self._holds, self._assertions))
        success, mended = finished and state_match, self._share_mended()
        support = float(success) if mended is None else mended
        return Grade(state_match, success, support, support, tuple(self._progress))

    def _share_mended(self) -> float | None:
        return sum(map(self._holds, self._open)) / len(self._open) if self._open else None

    def _holds(self, assertion: Any) -> bool:
        try:
            return bool(self._official.run_env_assertion(assertion, raise_assertion_error=False))
        except (AttributeError, TypeError, ValueError):
            return False  # a tool stored a wrongly typed argument. The official evaluator crashes
