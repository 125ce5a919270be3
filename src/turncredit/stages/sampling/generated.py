"""Episodes on generated retail requests, in the compact rendering."""

from functools import lru_cache
from pathlib import Path

from turncredit.benchmarks.tau2.domain import Domain
from turncredit.benchmarks.tau2.environment import Goal, Tau2Environment
from turncredit.benchmarks.tau2.requests import Request, generate_requests
from turncredit.policies.miniature.dialogue import MiniatureDialogue
from turncredit.settings.requests import RequestSettings
from turncredit.stages.recipe import Recipe
from turncredit.stages.sampling.cast import Cast
from turncredit.stages.sampling.modules import spelling_for


def cast(recipe: Recipe) -> Cast:
    settings = recipe.settings
    tasks = _tasks(
        recipe.inputs["benchmark"],
        RequestSettings(**settings["requests"]),
        tuple(settings["customers"]),
        settings["shape"]["tasks"],
        settings["task_stream"],
    )
    spelling = spelling_for(settings["model"], recipe.inputs["policy"])

    def begin(task_id: str, replicate: int) -> tuple[Tau2Environment, MiniatureDialogue]:
        request, goal = tasks[task_id]
        return Tau2Environment(goal), MiniatureDialogue(request, spelling)

    return Cast(list(tasks), spelling.stop_ids, begin)


# A job's seeds share the domain and, in evaluation, the tasks.
_domain = lru_cache(maxsize=1)(Domain)


@lru_cache(maxsize=1)
def _tasks(
    benchmark: Path, settings: RequestSettings, customers: tuple[int, int], count: int, stream: str
) -> dict[str, tuple[Request, Goal]]:
    domain = _domain(benchmark, "retail")
    requests = generate_requests(domain, settings, customers, count, stream)
    return {request.id: (request, Goal(domain, request)) for request in requests}
