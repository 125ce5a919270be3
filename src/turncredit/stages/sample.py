"""Sample one seed's episodes from one policy: the training rollouts, or an evaluation."""

from functools import lru_cache
from pathlib import Path

from turncredit.benchmarks.tau2.domain import Domain
from turncredit.benchmarks.tau2.environment import Goal, Tau2Environment
from turncredit.benchmarks.tau2.requests import Request, generate_requests
from turncredit.episodes.storage import EPISODES_FILE, write_episodes
from turncredit.policies.loading import load_policy
from turncredit.policies.miniature.dialogue import MiniatureDialogue
from turncredit.policies.miniature.vocabulary import END, TOKEN_IDS
from turncredit.policies.rollout import play, roll_out
from turncredit.policies.torch_engine import TorchEngine
from turncredit.settings.requests import RequestSettings
from turncredit.settings.sampling import BatchShape, SamplingSettings
from turncredit.stages.recipe import Recipe
from turncredit.training.diagnostics import read_diagnostics


def make(recipe: Recipe, out: Path) -> None:
    adapter = recipe.inputs.get("adapter")
    if adapter and read_diagnostics(adapter)["diverged"]:
        write_episodes([], out / EPISODES_FILE)  # the tables report the gap
        return

    settings = recipe.settings
    sampling, shape = SamplingSettings(**settings["sampling"]), BatchShape(**settings["shape"])
    tasks = _tasks(
        recipe.inputs["benchmark"],
        RequestSettings(**settings["requests"]),
        tuple(settings["customers"]),
        shape.tasks,
        settings["task_stream"],
    )
    plays = (
        play(
            Tau2Environment(goal),
            MiniatureDialogue(request),
            sampling,
            task_id=request.id,
            seed=settings["seed"],
            replicate=replicate,
        )
        for request, goal in tasks
        for replicate in range(shape.episodes_per_task)
    )
    slots = min(sampling.batch_episodes, shape.tasks * shape.episodes_per_task)
    model = load_policy(recipe.inputs["policy"], recipe.device, adapter)
    engine = TorchEngine(model, sampling.temperature, [TOKEN_IDS[END]], slots)
    write_episodes(roll_out(engine, plays, slots), out / EPISODES_FILE)


# A job's seeds share the domain and, in evaluation, the tasks.
_domain = lru_cache(maxsize=1)(Domain)


@lru_cache(maxsize=1)
def _tasks(
    benchmark: Path, settings: RequestSettings, customers: tuple[int, int], count: int, stream: str
) -> list[tuple[Request, Goal]]:
    domain = _domain(benchmark, "retail")
    requests = generate_requests(domain, settings, customers, count, stream)
    return [(request, Goal(domain, request)) for request in requests]
