"""Train the miniature, or a pretrained model, on imperfect demonstrations."""

import logging
from pathlib import Path
from random import Random

from transformers import AutoTokenizer, PreTrainedModel

from turncredit.benchmarks.tau2.domain import Domain
from turncredit.benchmarks.tau2.requests import generate_requests
from turncredit.policies.hub import model_folder
from turncredit.policies.loading import load_policy
from turncredit.policies.miniature.demonstrator import demonstrate
from turncredit.policies.miniature.model import new_miniature
from turncredit.seeding import seed_from
from turncredit.settings.miniature import MiniatureSettings, WarmStartSettings
from turncredit.settings.requests import RequestSettings
from turncredit.stages.recipe import Recipe
from turncredit.stages.sampling.modules import spelling_for
from turncredit.training.imitation import imitate

log = logging.getLogger(__name__)


def make(recipe: Recipe, out: Path) -> None:
    pretrained = recipe.settings["model"]
    settings = (WarmStartSettings if pretrained else MiniatureSettings)(
        **recipe.settings["warm_start"]
    )
    spelling = spelling_for(pretrained, recipe.inputs.get("model", out))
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
        demonstrate(domain, request, settings.error_rate, rng, spelling)
        for request in requests
        for _ in range(settings.demonstrations_per_request)
    ]
    model: PreTrainedModel
    if isinstance(settings, MiniatureSettings):
        model = new_miniature(settings)
    else:
        folder = model_folder(recipe.inputs["model"])
        model = load_policy(folder, "cpu", "float32")
        AutoTokenizer.from_pretrained(folder).save_pretrained(out)
    log.info("%d parameters, %d demonstrations", model.num_parameters(), len(demonstrations))
    imitate(model, demonstrations, settings, recipe.threads)
    model.save_pretrained(out)
