"""Train the miniature on imperfect demonstrations."""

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
    """Save the trained miniature, and its checkpoints."""
    schedule, world = (
        settings.warm_start,
        open_world(settings.benchmark, context.inputs["benchmark"]),
    )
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
    """A less trained policy: the miniature as it was partway through its warm start."""
    saved = context.inputs["warm_start"] / f"step{settings.step}"
    shutil.copytree(saved, out, dirs_exist_ok=True, copy_function=shutil.copyfile)


def _demonstrations(settings: ImitationSettings, world: World) -> list[Demonstration]:
    given = settings.warm_start
    tokenizer = WordTokenizer(world.vocabulary)
    requests = requests_in(
        world, settings.requests, settings.customers, given.requests, "warm_start"
    )
    tools = ([[a.name for a in gold] for gold in world.gold_turns(r)] for r in requests)
    chances = mistake_chances(given, settings.mix, list(map(chain_of, tools)), world.writes)
    rng = Random(seed_from("demonstrations", given.seed))
    demonstrator = Demonstrator(world.serve, chances, tokenizer, rng)
    return [
        demonstrator.demonstrate(world.rendering(request), world.tools(request))
        for request in requests
        for _ in range(given.demonstrations_per_request)
    ]
