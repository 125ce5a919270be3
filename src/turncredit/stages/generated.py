"""The tasks on which our tiny models are sampled: customers' requests that we generate."""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from turncredit.benchmarks.compact import RequestBatch, open_world
from turncredit.benchmarks.interface import Environment
from turncredit.policies.interface import Dialogue
from turncredit.policies.miniature import CompactDialogue, WordTokenizer
from turncredit.policies.rollout import PromptCache
from turncredit.settings.sampling import GeneratedSample, SamplingSettings
from turncredit.stages.context import StageContext
from turncredit.stages.sample import BatchTasks, Stream


def batch_tasks(settings: GeneratedSample, context: StageContext) -> BatchTasks:
    """Generate the customer-service tasks on which a tiny model's next batch is sampled.

    Returns their ids, with a function that sets up a new episode on any of them.
    """
    folder = context.inputs["benchmark"]
    world = open_world(settings.benchmark, folder)
    tokenizer = WordTokenizer(world.vocabulary)
    # Neither the tasks nor their prompts depend on the replicates or the temperature.
    shape = settings.shape.model_copy(update={"episodes_per_task": 1})
    batch = RequestBatch(**dict(settings)).model_copy(update={"shape": shape})
    limits = settings.sampling.model_copy(update={"temperature": 1.0})
    # A job's evaluations share their tasks, and a training run's batches must not evict those.
    prepare = _prepared.__wrapped__ if settings.update else _prepared
    tasks, prompt_caches = prepare(batch, folder, limits)

    def begin(task_id: str, replicate: int, stream: Stream) -> tuple[Environment, Dialogue]:
        request, new_environment = tasks[task_id]
        return new_environment(), CompactDialogue(world.rendering(request), tokenizer)

    return BatchTasks(list(tasks), tokenizer.stop_ids, begin, prompt_caches=prompt_caches)


@lru_cache(maxsize=1)
def _prepared(
    batch: RequestBatch, folder: Path, limits: SamplingSettings
) -> tuple[dict[str, tuple[Any, Callable[[], Environment]]], dict[str, PromptCache]]:
    """Generate the customer-service tasks of a batch, and return two dicts by task id.

    The first has each task's customer request, and a function that makes its environment. The
    second starts empty, for rollouts to cache each task's prompts in. `limits` is an argument only
    so that this memoised function gives other sampling limits a cache of their own.
    """
    world = open_world(batch.benchmark, folder)
    tasks = {r.id: (r, world.environments(r)) for r in batch.generate(folder)}
    return tasks, defaultdict(dict)
