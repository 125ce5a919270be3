"""Train the miniature on imperfect demonstrations."""

import logging
from pathlib import Path
from random import Random

from turncredit.benchmarks.tau2.domain import Domain
from turncredit.benchmarks.tau2.requests import generate_requests
from turncredit.policies.miniature.demonstrator import demonstrate
from turncredit.policies.miniature.model import new_miniature
from turncredit.seeding import seed_from
from turncredit.settings.miniature import MiniatureSettings
from turncredit.settings.requests import RequestSettings
from turncredit.stages.recipe import Recipe
from turncredit.training.imitation import imitate

log = logging.getLogger(__name__)


def make(recipe: Recipe, out: Path) -> None:
    settings = MiniatureSettings(**recipe.settings["miniature"])
    domain = Domain(recipe.inputs["benchmark"], "retail")
    requests = generate_requests(
        domain,
        RequestSettings(**recipe.settings["requests"]),
        recipe.settings["customers"],
        settings.requests,
        "warm_start",
        distinct=False,
    )
    rng = Random(seed_from("demonstrations", settings.seed))
    demonstrations = [
        demonstrate(domain, request, settings.error_rate, rng)
        for request in requests
        for _ in range(settings.demonstrations_per_request)
    ]
    model = new_miniature(settings)
    log.info("%d parameters, %d demonstrations", model.num_parameters(), len(demonstrations))
    imitate(model, demonstrations, settings, recipe.threads)
    model.save_pretrained(out)
