"""The stages that make a miniature: the tiny model that stands in for an LLM on a CPU."""

import logging
import shutil
from pathlib import Path
from random import Random

from turncredit.benchmarks.compact import World, open_world, requests_in
from turncredit.policies.miniature import WordTokenizer
from turncredit.seeding import seed_from
from turncredit.settings.warm_start import (
    CHECKPOINTS,
    CheckpointSettings,
    ImitationSettings,
)
from turncredit.stages.context import StageContext
from turncredit.training.demonstrations import Demonstration, Demonstrator
from turncredit.training.imitation import imitate, new_miniature
from turncredit.training.planting import chain_of, mistake_chances

log = logging.getLogger(__name__)


def warm_start(settings: ImitationSettings, context: StageContext, out: Path) -> None:
    """Train a tiny transformer from scratch to imitate a scripted agent that errs on purpose.

    Reads `benchmark`.
    Writes the model in Transformers' format, and checkpoints from its training as `stepN/`.
    """
    schedule = settings.warm_start
    world = open_world(settings.benchmark, context.inputs["benchmark"])
    demonstrations = _demonstrations(settings, world)
    model = new_miniature(schedule, world.vocabulary)
    checkpoints = set(map(schedule.step_at, CHECKPOINTS))

    def keep_checkpoint(step: int) -> None:
        if step in checkpoints:
            model.save_pretrained(out / f"step{step}")

    log.info("%d parameters, %d demonstrations", model.num_parameters(), len(demonstrations))
    imitate(model, demonstrations, schedule, context.threads, keep_checkpoint)
    model.save_pretrained(out)


def checkpoint(settings: CheckpointSettings, context: StageContext, out: Path) -> None:
    """Make a weaker policy, by copying a tiny base model as it was partway through its training.

    Reads `warm_start`. Writes that checkpoint's model, in Transformers' format.
    """
    saved = context.inputs["warm_start"] / f"step{settings.step}"
    shutil.copytree(saved, out, dirs_exist_ok=True, copy_function=shutil.copyfile)


def _demonstrations(settings: ImitationSettings, world: World) -> list[Demonstration]:
    schedule = settings.warm_start
    tokenizer = WordTokenizer(world.vocabulary)
    requests = requests_in(
        world, settings.requests, settings.customers, schedule.requests, "warm_start"
    )
    tools = ([[a.name for a in gold] for gold in world.gold_turns(r)] for r in requests)
    chances = mistake_chances(schedule, settings.mix, list(map(chain_of, tools)), world.writes)
    rng = Random(seed_from("demonstrations", schedule.seed))
    demonstrator = Demonstrator(world.serve, chances, tokenizer, rng)
    return [
        demonstrator.demonstrate(world.rendering(request), world.tools(request))
        for request in requests
        for _ in range(schedule.demonstrations_per_request)
    ]
