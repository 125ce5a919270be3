"""The cast of episodes on generated requests, in the compact rendering."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import lru_cache
from pathlib import Path
from typing import Any

from turncredit.benchmarks.compact import RequestBatch, open_world
from turncredit.benchmarks.interface import Environment
from turncredit.policies.interface import Dialogue
from turncredit.policies.miniature import CompactDialogue, OneTokenAWord
from turncredit.policies.rollout import Memory
from turncredit.settings.sampling import GeneratedSample
from turncredit.stages.context import StageContext
from turncredit.stages.sample import Cast, Stream


def cast(settings: GeneratedSample, context: StageContext) -> Cast:
    """The requests that the settings stand for, each with its customer."""
    folder = context.inputs["benchmark"]
    world = open_world(settings.benchmark, folder)
    tasks = _tasks(batch := RequestBatch(**dict(settings)), folder)
    spelling = OneTokenAWord(world.vocabulary)

    def begin(task_id: str, replicate: int, stream: Stream) -> tuple[Environment, Dialogue]:
        request, new_environment = tasks[task_id]
        return new_environment(), CompactDialogue(world.rendering(request), spelling)

    memories = _memories(batch, folder, settings.sampling)
    return Cast(list(tasks), spelling.stop_ids, begin, memories=memories)


@lru_cache(maxsize=1)  # in evaluation, all of a job's seeds share the tasks
def _tasks(batch: RequestBatch, folder: Path) -> dict[str, tuple[Any, Callable[[], Environment]]]:
    world = open_world(batch.benchmark, folder)
    return {
        request.id: (request, world.environments(request)) for request in batch.generate(folder)
    }


@lru_cache(maxsize=1)
def _memories(*fixed_by: Hashable) -> dict[str, Memory]:
    return defaultdict(dict)
