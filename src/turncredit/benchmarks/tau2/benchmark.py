"""τ²-bench's own tasks, with its policy documents, tool schemas, prompts and verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from turncredit.benchmarks.catalogue import TaskSource
from turncredit.benchmarks.interface import Action, Briefing, Grade, Step, TaskFacts, UserBriefing
from turncredit.benchmarks.tau2.domain import Domain, task_from
from turncredit.benchmarks.tau2.environment import Goal, Tau2Environment
from turncredit.benchmarks.tau2.official import MessageChecks
from turncredit.benchmarks.tau2.package import import_tau2, text_constant
from turncredit.benchmarks.tau2.telecom import Telecom, TelecomEnvironment
from turncredit.episodes.record import Call

_GREETING = "Hi! How can I help you today?"  # the benchmark opens every conversation with this


class Tau2Benchmark:
    """The tasks of one τ²-bench domain, with the benchmark's prompts for the agent and the user."""

    def __init__(self, folder: Path, name: str, state_only: bool) -> None:
        self._domain = Telecom(folder) if name == "telecom" else Domain(folder, name)
        self.tasks = {task.id: task for task in self._domain.module.get_tasks()}
        self.state_only = state_only
        self.max_errors: int = import_tau2(folder, "config").DEFAULT_MAX_ERRORS
        self.checks = MessageChecks(folder)
        self._goal = cache(lambda domain, task_id: Goal(domain, task_from(self.tasks[task_id])))

        official = self._domain.official
        system = text_constant(folder, "agent/llm_agent.py", "SYSTEM_PROMPT").format(
            agent_instruction=text_constant(folder, "agent/llm_agent.py", "AGENT_INSTRUCTION"),
            domain_policy=official.get_policy(),
        )
        self.briefing = Briefing(system, _schemas(official.get_tools()))
        self._user_tools = _schemas(official.get_user_tools()) if official.user_tools else []
        name = "simulation_guidelines_tools.md" if self._user_tools else "simulation_guidelines.md"
        self._guidelines = (folder / "tau2/data/tau2/user_simulator" / name).read_text("utf-8")
        self._user_prompt = text_constant(folder, "user/user_simulator.py", "SYSTEM_PROMPT")
        user = import_tau2(folder, "user.base")
        self._farewells = (user.STOP, user.TRANSFER, user.OUT_OF_SCOPE)

    def task_facts(self) -> Mapping[str, TaskFacts]:
        """Say of each task, by id, if it can earn partial credit, and if it needs an LLM judge."""
        return {
            task.id: TaskFacts(
                task.id, self._state(task).gradable, bool(task.evaluation_criteria.nl_assertions)
            )
            for task in self.tasks.values()
        }

    def environment(self, task_id: str) -> "Conversation":
        """Start a fresh episode of a task, with the prompt for the model that plays its user."""
        task = self.tasks[task_id]
        system = self._user_prompt.format(
            global_user_sim_guidelines=self._guidelines, instructions=task.user_scenario
        )
        user = UserBriefing(system, self._user_tools, None, _GREETING, self._farewells)
        return Conversation(self, task, user, self._state(task))

    def reference(self, task_id: str) -> Sequence[Step]:
        """Return a task's reference solution as agent turns to replay.

        Each call has a turn of its own, and a last turn tells the user what the task requires.
        """
        task = self.tasks[task_id]
        steps = [
            Step(speech="Please do this.", user_actions=[action])
            if action.by_user
            else Step([action])
            for action in task_from(task).gold_actions
        ]
        to_say = task.evaluation_criteria.communicate_info or []
        return [*steps, Step(speech=" ".join(["That is all.", *to_say]))]

    def _state(self, task: Any) -> Tau2Environment | TelecomEnvironment:
        """Create the environment that runs and grades a task's tool calls, on fresh databases."""
        if isinstance(self._domain, Telecom):
            return TelecomEnvironment(self._domain, task)
        return Tau2Environment(self._goal(self._domain, task.id))


def load(folder: Path, source: TaskSource) -> Tau2Benchmark:
    """Load the tasks of one τ²-bench domain, from the benchmark's unpacked wheel."""
    return Tau2Benchmark(folder, source.benchmark, source.state_only)


class Conversation:
    """One episode of a τ²-bench task with a chat model.

    This wraps the state of the databases, and adds the rest of the official verdict: the limit on
    errors, and the checks of what must be said and called.
    """

    def __init__(
        self,
        benchmark: Tau2Benchmark,
        task: Any,
        user_briefing: UserBriefing,
        state: Tau2Environment | TelecomEnvironment,
    ) -> None:
        self.briefing, self.user_briefing = benchmark.briefing, user_briefing
        self._benchmark, self._task, self._state = benchmark, task, state
        self._speeches: list[str] = []
        self._actions: list[Action] = []
        self._errors = 0
        self._call_is_due = False

    def fixed_message(self) -> None:
        """Return None, since a language model plays τ²-bench's user, and nothing is scripted."""

    def execute(self, action: Action) -> Call:
        """Run a tool call, and count a failure toward the benchmark's limit on errors."""
        self._actions.append(action)
        call = self._state.execute(action)
        self._errors += call.error
        self._call_is_due = False
        return call

    def hear(self, speech: str, hands_over: bool) -> None:
        """Keep the agent's words for the benchmark's check of what must be said."""
        self._speeches.append(speech)
        self._call_is_due = not hands_over

    def end_turn(self) -> str:
        """Close an agent turn, counting a malformed call as an error. Return the state's hash."""
        self._errors += self._call_is_due  # it was malformed, and never reached a tool
        return self._state.end_turn()

    @property
    def exhausted(self) -> bool:
        """Whether the episode has reached τ²-bench's limit on failed tool calls."""
        return self._errors >= self._benchmark.max_errors

    def grade(self, finished: bool) -> Grade:
        """Score the episode by its final state. `finished` is false if a limit ended it.

        Unless the setting `state_only` is on, success also needs τ²-bench's checks that the agent
        said the required things and made the required calls.
        """
        checks = self._benchmark.checks
        passed = self._benchmark.state_only or checks.passed(
            self._task, checks.trajectory(self._speeches, self._actions)
        )
        return replace(self._state.grade(finished and passed), gradable=self._state.gradable)


def _schemas(tools: Sequence[Any]) -> list[Any]:
    return [tool.openai_schema["function"] for tool in tools]
