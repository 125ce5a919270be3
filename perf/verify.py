"""Grading retail episodes: support after every turn and the verdict, against the verdict alone."""

import hashlib
import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from perf.case import Measurement
from turncredit.benchmarks.interface import Action, Step
from turncredit.benchmarks.tau2.benchmark import Tau2Benchmark
from turncredit.benchmarks.tau2.package import import_tau2
from turncredit.benchmarks.transcript import replay, replay_episode
from turncredit.episodes.record import Episode
from turncredit.store.wheels import cached_benchmark

WORK = (
    "every second retail task's reference trajectory, whole, without its last call, and with its "
    "lists cut short. Ours replays each "
    "call, compares its result, and works out each task's gold state; neither side counts start-up"
)
PEER = (
    "τ²-bench's EnvironmentEvaluator and CommunicateEvaluator as they ship, on ready-made "
    "messages, with logging off"
)
UNIT, TARGET = "ms an episode", 50.0
AGREE = ("episodes", "hash_of_verdicts")


def ours() -> Measurement:
    episodes, retail = _episodes(), _retail()  # a second benchmark, whose caches are empty
    started = time.perf_counter()
    verdicts = [replay_episode(retail.environment(e.task_id), e).success for e in episodes]
    return _measurement(time.perf_counter() - started, episodes, verdicts)


def peer() -> Measurement:
    folder, episodes = cached_benchmark("tau2"), _episodes()
    retail = import_tau2(folder, "domains.retail.environment")
    state = import_tau2(folder, "evaluator.evaluator_env").EnvironmentEvaluator
    said = import_tau2(folder, "evaluator.evaluator_communicate").CommunicateEvaluator
    tasks = {task.id: task for task in retail.get_tasks()}
    logged = [(tasks[episode.task_id], list(_messages(episode))) for episode in episodes]
    started = time.perf_counter()
    verdicts = [
        bool(
            state.calculate_reward(retail.get_environment, task, messages).reward
            * said.calculate_reward(task, messages).reward
        )
        for task, messages in logged
    ]
    return _measurement(time.perf_counter() - started, episodes, verdicts)


def _retail() -> Tau2Benchmark:
    return Tau2Benchmark(cached_benchmark("tau2"), "retail", state_only=False)


def _episodes() -> list[Episode]:
    retail = _retail()
    return [
        replay(retail.environment(task_id), task_id, steps)
        for task_id in list(retail.tasks)[::2]
        for steps in _variants(retail.reference(task_id))
    ]


def _variants(reference: Sequence[Step]) -> Iterator[Sequence[Step]]:
    """Yield a gold trajectory whole, without its last call, and with its lists cut short."""
    yield reference
    yield [*reference[:-2], reference[-1]]
    yield [replace(step, actions=list(map(_forgetful, step.actions))) for step in reference]


def _forgetful(action: Action) -> Action:
    shorter = {k: v[:-1] for k, v in action.arguments.items() if isinstance(v, list)}
    return Action(action.name, {**action.arguments, **shorter})


def _messages(episode: Episode) -> Iterator[Any]:
    kinds = import_tau2(cached_benchmark("tau2"), "data_model.message")
    for turn in episode.turns:
        for call in turn.calls:
            asked = {"id": "", "name": call.name, "arguments": json.loads(call.arguments)}
            yield kinds.AssistantMessage(role="assistant", tool_calls=[asked])
            yield kinds.ToolMessage(id="", role="tool", content=call.result)
        if turn.speech:
            yield kinds.AssistantMessage(role="assistant", content=turn.speech)


def _measurement(seconds: float, episodes: list[Episode], verdicts: list[bool]) -> Measurement:
    details: dict[str, float | str] = {
        "episodes": len(episodes),
        "calls": sum(len(episode.calls) for episode in episodes),
        "passed": sum(verdicts),
        "hash_of_verdicts": hashlib.sha256(bytes(verdicts)).hexdigest()[:12],
    }
    return Measurement(1000 * seconds / len(episodes), details)
