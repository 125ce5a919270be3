"""The tasks on which a miniature is sampled: customers' requests that we generate."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import lru_cache
from pathlib import Path
from typing import Any

from turncredit.benchmarks.compact import RequestBatch, open_world
from turncredit.benchmarks.interface import Environment
from turncredit.policies.interface import Dialogue
from turncredit.policies.miniature import CompactDialogue, WordTokenizer
from turncredit.policies.rollout import PromptCache
from turncredit.settings.sampling import GeneratedSample
from turncredit.stages.context import StageContext
from turncredit.stages.sample import BatchTasks, Stream


def batch_tasks(settings: GeneratedSample, context: StageContext) -> BatchTasks:
    """Generate the requests of a miniature's batch, with a way to begin an episode on each."""
    folder = context.inputs["benchmark"]
    world = open_world(settings.benchmark, folder)
    batch = RequestBatch(**dict(settings))
    tasks = _tasks(batch, folder)
    tokenizer = WordTokenizer(world.vocabulary)

    def begin(task_id: str, replicate: int, stream: Stream) -> tuple[Environment, Dialogue]:
        request, new_environment = tasks[task_id]
        return new_environment(), CompactDialogue(world.rendering(request), tokenizer)

    prompt_caches = _prompt_caches(batch, folder, settings.sampling)
    return BatchTasks(list(tasks), tokenizer.stop_ids, begin, prompt_caches=prompt_caches)


@lru_cache(maxsize=1)  # in evaluation, all of a job's seeds share the tasks
def _tasks(batch: RequestBatch, folder: Path) -> dict[str, tuple[Any, Callable[[], Environment]]]:
    world = open_world(batch.benchmark, folder)
    requests = batch.generate(folder)
    return {request.id: (request, world.environments(request)) for request in requests}


@lru_cache(maxsize=1)
def _prompt_caches(*fixed_by: Hashable) -> dict[str, PromptCache]:
    """Return each task's cache of prompts, which lasts for as long as the arguments stay equal."""
    return defaultdict(dict)
